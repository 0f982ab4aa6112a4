"""Axioms, shapes and constraints as JSON data, and back.

Each is a tree of immutable dataclasses, here called *terms*. A term is written as its class's name with its fields in
order, as in `{"Not": [{"Named": ["http://example.org/dog"]}]}`. A tuple is a list. Reading makes only the classes that
are listed here, and checks each field against its annotation.
"""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from math import isfinite
from numbers import Integral
from reprlib import repr as brief
from types import UnionType
from typing import Any, ForwardRef, Literal, Union, get_args, get_origin, get_type_hints

from regr.graph import axioms, expressions, shapes, swrl, syntax

TERMS: dict[str, type] = {
    member.__name__: member
    for module in (expressions, axioms, swrl, shapes, syntax)
    for member in vars(module).values()
    if isinstance(member, type) and is_dataclass(member)
}

_JSON_SCALARS = (str, int, bool, type(None))


def term_to_data(value: Any) -> Any:
    """Return a term, or a field of one, as JSON data."""
    kind = type(value)
    if kind in _JSON_SCALARS:
        return value
    if isinstance(value, tuple | list):
        return list(map(term_to_data, value))
    if isinstance(value, float):
        return float(value) if isfinite(value) else {"float": str(value)}  # JSON has no infinity
    if isinstance(value, str):
        return value
    if isinstance(value, Integral):  # such as NumPy's, in a cardinality
        return int(value)
    if TERMS.get(kind.__name__) is not kind:
        raise TypeError(f"{brief(value)} is no part of an axiom or a constraint")
    return {kind.__name__: [term_to_data(getattr(value, name)) for name in kind.__match_args__]}


def term_from_data(data: Any, expected: Any) -> Any:
    """Undo `term_to_data`, or raise `ValueError` unless the result is of the `expected` type."""
    value = _built(data)
    if not _test_for(expected)(value):
        raise ValueError(f"{brief(data)} is out of place")
    return value


def _built(data: Any) -> Any:
    """Return the value that some data stands for, from its leaves up. Each term's fields are checked on the way."""
    if isinstance(data, list):
        return tuple(map(_built, data))
    if not isinstance(data, dict):
        return data
    [(name, content)] = data.items()
    if name == "float":
        return float(content)
    if name not in TERMS:
        raise ValueError(f"{brief(name)} is no kind of axiom or constraint")
    parts = _built(content)
    # A field that a later release adds has a default, so there may be fewer parts than fields.
    for part, fits in zip(parts, _field_tests(name), strict=False):
        if not fits(part):
            raise ValueError(f"{name} cannot be made of {brief(content)}")
    return TERMS[name](*parts)


@cache
def _field_tests(name: str) -> list[Callable[[Any], bool]]:
    """Return a test of the type of each field of a term's class."""
    hints = get_type_hints(TERMS[name])
    return [_test_for(hints[field.name]) for field in fields(TERMS[name])]


@cache
def _test_for(hint: Any) -> Callable[[Any], bool]:
    """Return a function that tells whether a value has an annotated type."""
    origin = get_origin(hint)
    arguments = get_args(hint)
    if isinstance(hint, str | ForwardRef):  # only a shape's values refer to their own type
        return lambda value: _test_for(shapes.ShapeValue)(value)
    if origin is Literal:
        return lambda value: value in arguments
    if origin in (Union, UnionType):
        # A union may have dozens of classes, which one `isinstance` tests at once.
        classes = tuple(member for member in arguments if isinstance(member, type) and is_dataclass(member))
        others = [_test_for(member) for member in arguments if member not in classes]
        return lambda value: isinstance(value, classes) or any(fits(value) for fits in others)
    if origin is tuple and arguments[-1] is Ellipsis:
        member_fits = _test_for(arguments[0])
        return lambda value: isinstance(value, tuple) and all(map(member_fits, value))
    if origin is tuple:
        return lambda value: _fits_in_turn(value, arguments)
    if hint is float:
        return lambda value: isinstance(value, int | float)
    return lambda value: isinstance(value, hint)


def _fits_in_turn(value: Any, hints: tuple[Any, ...]) -> bool:
    """Whether a value is a tuple with one member of each type."""
    if not isinstance(value, tuple) or len(value) != len(hints):
        return False
    return all(_test_for(hint)(member) for hint, member in zip(hints, value, strict=True))
