"""Literals as Python values, and the data ranges that they lie in."""

import json
import math
import operator
import re
from collections.abc import Callable
from datetime import date, datetime, time
from typing import Any

from regr.graph import expressions as ex
from regr.graph.expressions import OWL, RDF, XSD, Value, local_name
from regr.rules.swrl.errors import RuleError

_INTEGERS: dict[str, tuple[float, float]] = {
    "integer": (-math.inf, math.inf),
    "nonNegativeInteger": (0, math.inf),
    "positiveInteger": (1, math.inf),
    "nonPositiveInteger": (-math.inf, 0),
    "negativeInteger": (-math.inf, -1),
}
for _size, _bits in {"Long": 64, "Int": 32, "Short": 16, "Byte": 8}.items():
    _INTEGERS |= {_size.lower(): (-(2**_bits) // 2, 2**_bits // 2 - 1), f"unsigned{_size}": (0, 2**_bits - 1)}

_TYPES: dict[str, type] = {
    **{XSD + name: int for name in _INTEGERS},
    **dict.fromkeys((XSD + "decimal", XSD + "double", XSD + "float", OWL + "real"), float),
    **dict.fromkeys((XSD + "string", XSD + "token", XSD + "anyURI", RDF + "PlainLiteral"), str),
    **dict.fromkeys((XSD + "dateTime", XSD + "dateTimeStamp"), datetime),
    XSD + "date": date,
    XSD + "time": time,
    XSD + "boolean": bool,
}
_FACETS: dict[str, Callable[[Any, Any], Any]] = {
    "minInclusive": operator.ge,
    "minExclusive": operator.gt,
    "maxInclusive": operator.le,
    "maxExclusive": operator.lt,
    "length": lambda text, length: len(text) == length,
    "minLength": lambda text, length: len(text) >= length,
    "maxLength": lambda text, length: len(text) <= length,
    "pattern": lambda text, pattern: re.fullmatch(pattern, text),
}


def from_literal(literal: Value) -> Any:
    """Return the Python value of a literal. One with a language or another datatype stands for itself."""
    kind, text = _TYPES.get(literal.datatype), literal.text
    try:
        if kind is bool:
            return {"true": True, "1": True, "false": False, "0": False}[text.strip()]
        if kind and issubclass(kind, date | time):
            return kind.fromisoformat(text.strip())
        return kind(text) if kind else literal
    except (KeyError, ValueError):
        raise RuleError(f"{text[:60]!r} is no {local_name(literal.datatype)}") from None


def show(value: Any, is_data: bool = True) -> str:
    """Write a value, or the name of an individual, as a rule would."""
    if isinstance(value, str) and not is_data and re.fullmatch(r"[\w.:/#-]+", value):
        return value
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)


def membership(span: ex.Expression) -> Callable[[Any], bool]:
    """Return the test of whether a value lies in a data range. Numbers count by value, so 2.0 is an integer."""
    match span:
        case ex.ANY_VALUE:
            return lambda value: True
        case ex.Datatype(iri) if _TYPES.get(iri) is int:
            low, high = _INTEGERS[local_name(iri)]
            return lambda value: type(value) in (int, float) and value % 1 == 0 and low <= value <= high
        case ex.Datatype(iri) if iri in _TYPES:
            kinds = (int, float) if _TYPES[iri] is float else (_TYPES[iri],)
            return lambda value: type(value) in kinds
        case ex.Facets(datatype, limits) if all(local_name(facet) in _FACETS for facet, _ in limits):
            is_of_type = membership(datatype)
            bounds = [(_FACETS[local_name(facet)], from_literal(bound)) for facet, bound in limits]
            return lambda value: is_of_type(value) and all(holds(value, bound) for holds, bound in bounds)
        case ex.OneOf(members):
            return {from_literal(member) for member in members if isinstance(member, Value)}.__contains__
        case ex.And(members) | ex.Or(members):
            tests, combine = list(map(membership, members)), all if isinstance(span, ex.And) else any
            return lambda value: combine(test(value) for test in tests)
        case ex.Not(operand):
            excluded = membership(operand)
            return lambda value: not excluded(value)
    raise RuleError(f"the data range {span} cannot be tested")
