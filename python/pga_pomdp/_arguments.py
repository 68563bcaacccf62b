"""Checks of arguments that the library's own types would refuse without naming them."""

from __future__ import annotations

import operator
from os import PathLike
from typing import Any, TypeAlias

from ._native import Error

Path: TypeAlias = str | PathLike[str]


def whole(argument: str, given: Any, least: int = 0) -> int:
    """`given` as an int from `least` up. A float such as 1e5 will do."""
    try:
        is_round = isinstance(given, float) and given.is_integer()
        number = int(given) if is_round else operator.index(given)
        if least <= number < 2**64:
            return number
    except TypeError:
        pass
    raise Error(f"{argument} must be a whole number, {least} or more, not {given!r}")


def whole_or_none(argument: str, given: Any, least: int = 0) -> int | None:
    return None if given is None else whole(argument, given, least)


def real(argument: str, given: Any) -> float:
    if not hasattr(given, "__float__"):
        raise Error(f"{argument} must be a number, not {given!r}")
    return float(given)


def real_or_none(argument: str, given: Any) -> float | None:
    return None if given is None else real(argument, given)


def amounts(argument: str, given: Any) -> list[tuple[Any, float]]:
    """The items of a mapping to numbers, or of None."""
    if given is not None and not hasattr(given, "items"):
        raise Error(f"{argument} must be a dictionary of numbers, not {given!r}")
    items = () if given is None else given.items()
    return [(key, real(f"{argument}[{key!r}]", value)) for key, value in items]
