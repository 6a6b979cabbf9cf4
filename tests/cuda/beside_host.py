"""Inputs on the card, and the comparison of a call on them with the same call on `host`."""

import pytest
import torch
from torch.utils._pytree import tree_map_only

CARD = "cuda"

# The points' shape, the queries' and k. They are meant to reach each kind of strategy.
SHAPES = {
    "few points": ((100, 32), (1000, 32), 2),
    "one query": ((20_000, 32), (1, 32), 10),
    "dense": ((60_000, 128), (2100, 128), 10),
    "large k": ((3000, 32), (50, 32), 2000),
    "cloud": ((50_000, 3), (9000, 3), 16),
    "small clouds": ((40, 130, 32), (40, 70, 32), 9),
    "large clouds": ((6, 3000, 128), (6, 2000, 128), 20),
}


def normal(*shape):
    return torch.randn(shape, device=CARD)


def problem(name):
    points, queries, k = SHAPES[name]
    return normal(*points), normal(*queries), k


def on_cpu(values):
    return tree_map_only(torch.Tensor, lambda each: each.detach().cpu(), values)


def on_host(call, *arguments, **options):
    return call(*on_cpu(arguments), **on_cpu(options), device="host")


def assert_equal(found, expected):
    torch.testing.assert_close(on_cpu(found), on_cpu(expected), rtol=0, atol=0)


def assert_as_on_host(call, *arguments, **options):
    found = call(*arguments, **options)
    assert all(part.device == arguments[0].device for part in found)
    assert_equal(found, on_host(call, *arguments, **options))


def assert_fails_as_on_host(call, *arguments, **options):
    with pytest.raises((ValueError, TypeError)) as expected:
        on_host(call, *arguments, **options)
    with pytest.raises(expected.type) as raised:
        call(*arguments, **options)
    assert str(raised.value).replace("torch.", "") == str(expected.value)
