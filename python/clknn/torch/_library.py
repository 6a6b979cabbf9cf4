"""Registers an operator with PyTorch, in the namespace `clknn`."""

from collections.abc import Callable, Iterable
from typing import Any

import torch

# The operators last only as long as this object does.
_LIBRARY = torch.library.Library("clknn", "DEF")  # type: ignore[no-untyped-call, unused-ignore]

# This keeps an operator out of the CUDA graphs of `torch.compile`. Old versions lack it.
_UNSAFE = [torch.Tag.cudagraph_unsafe] if hasattr(torch.Tag, "cudagraph_unsafe") else []

_PLAIN_TYPES = frozenset((torch.Tensor, torch.nn.Parameter, type(None), str, bool, int, float))

# PyTorch has no public way to ask these. To say yes in error only costs time.
is_transforming = getattr(torch._C, "_are_functorch_transforms_active", lambda: True)
_has_dispatch_modes = getattr(torch._C, "_len_torch_dispatch_stack", lambda: True)
_has_function_modes = getattr(torch._C, "_len_torch_function_stack", lambda: True)


def _is_exporting() -> bool:
    # Up to 2.11 at least, the public function is true under `torch.compile` too. Old versions lack
    # the flag, and say only that they are compiling.
    return bool(getattr(torch.compiler, "_is_exporting_flag", torch.compiler.is_compiling()))


def is_recording() -> bool:
    """Whether the calls go into a program that will run without this Python, on other inputs."""
    return bool(_is_exporting() or torch.jit.is_tracing())  # type: ignore[attr-defined, no-untyped-call, unused-ignore]


def is_unobserved(arguments: Iterable[Any]) -> bool:
    """Whether an operator would go straight to its kernel, with nothing to stand between."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call, unused-ignore]
        return False
    if is_transforming() or _has_dispatch_modes() or _has_function_modes():
        return False
    return _PLAIN_TYPES.issuperset(map(type, arguments))


def define(
    schema: str,
    *,
    kernel: Callable[..., Any],
    fake: Callable[..., Any],
    vmap: Callable[..., Any] | None = None,
    autograd: Callable[..., Any] | None = None,
    can_be_captured: bool = False,
) -> Callable[..., Any]:
    """`fake` gives the results' shapes to a compiler. `vmap` is `None` where they would differ.

    `autograd` runs in the kernel's place wherever derivatives are followed.
    """
    name = schema.partition("(")[0]
    path = f"clknn::{name}"
    tags = [torch.Tag.pt2_compliant_tag, *([] if can_be_captured else _UNSAFE)]
    torch.library.define(path, schema.removeprefix(name), lib=_LIBRARY, tags=tags)
    untraced = torch.compiler.disable(kernel)  # type: ignore[no-untyped-call, unused-ignore]
    torch.library.impl(path, "CompositeExplicitAutograd", untraced, lib=_LIBRARY)
    torch.library.register_fake(path, fake, lib=_LIBRARY)
    torch.library.register_vmap(path, vmap or _refuse_vmap, lib=_LIBRARY)
    if autograd is not None:
        torch.library.impl(path, "Autograd", autograd, lib=_LIBRARY)
    operator: Callable[..., Any] = getattr(torch.ops.clknn, name).default
    return operator


def _refuse_vmap(*_: Any) -> None:
    raise RuntimeError(
        "vmap cannot map over the building of an Index, a radius search or an edge_index; use knn, "
        "or pass the clouds as one batch"
    )
