"""Makes `help` show a call as its caller writes it."""

import inspect
import typing
from collections.abc import Callable
from inspect import Parameter
from typing import Any, TypeVar

Public = TypeVar("Public", bound=Callable[..., Any])


def plain_signatures(public: Public) -> Public:
    """Leaves out the types, which run to pages, and spells out `**options`.

    It takes a function, or a class for all of its methods. Type checkers still read the source.
    """
    members = vars(public).values() if inspect.isclass(public) else [public]
    for function in filter(inspect.isfunction, (getattr(m, "__func__", m) for m in members)):
        parameters = []
        for each in inspect.signature(function).parameters.values():
            if typing.get_origin(each.annotation) is typing.Unpack:
                names = typing.get_args(each.annotation)[0].__annotations__
                parameters += [Parameter(name, each.KEYWORD_ONLY, default=None) for name in names]
            else:
                parameters.append(each.replace(annotation=each.empty))
        vars(function)["__signature__"] = inspect.Signature(parameters)
    return public
