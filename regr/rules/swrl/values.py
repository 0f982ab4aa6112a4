"""Literals as the Python values that facts hold, and the data ranges that they lie in.

A data range is a set of values, such as `xsd:integer[>= 18]`. Its limits, here `>= 18`, are facets.
"""

import json
import operator
import re
from collections.abc import Callable
from typing import Any, TypeAlias

from regr.errors import InputError
from regr.graph import expressions as ex
from regr.graph.expressions import Value
from regr.rdf.iris import local_name
from regr.rdf.xsd import INTEGER_RANGES, PYTHON_TYPES, from_lexical, zoned
from regr.rules.swrl.errors import RuleError

ValueTest: TypeAlias = Callable[[Any], bool]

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
_is_plain_name = re.compile(r"[\w.:/#-]+").fullmatch


def from_literal(literal: Value) -> Any:
    """Return the Python value of a literal. One with a language or another datatype stands for itself."""
    try:
        value = from_lexical(literal.text, literal.datatype)
    except InputError as error:
        raise RuleError(str(error)) from None
    return literal if value is None else value


def show(value: Any, is_data: bool = True) -> str:
    """Write a value, or the name of an individual, as a rule would."""
    if isinstance(value, str) and not is_data and _is_plain_name(value):
        return value
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False)
    return str(value)


def membership_test(data_range: ex.Expression) -> ValueTest:
    """Return the test of whether a value lies in a data range. Numbers count by value, so 2.0 is an integer."""
    match data_range:
        case ex.ANY_VALUE:
            return lambda value: True
        case ex.Datatype(iri) if iri in INTEGER_RANGES:
            low, high = INTEGER_RANGES[iri]
            return lambda value: type(value) in (int, float) and value % 1 == 0 and low <= value <= high
        case ex.Datatype(iri) if PYTHON_TYPES.get(iri) is float:
            return lambda value: type(value) in (int, float)
        case ex.Datatype(iri) if iri in PYTHON_TYPES:
            python_type = PYTHON_TYPES[iri]
            return lambda value: type(value) is python_type
        case ex.Facets(datatype, facets) if all(local_name(facet) in _FACETS for facet, _ in facets):
            is_of_type = membership_test(datatype)
            limits = [(_FACETS[local_name(facet)], zoned(from_literal(limit))) for facet, limit in facets]
            return lambda value: is_of_type(value) and all(holds(zoned(value), limit) for holds, limit in limits)
        case ex.OneOf(members):
            listed = {from_literal(member) for member in members if isinstance(member, Value)}
            return listed.__contains__
        case ex.And(members):
            tests = list(map(membership_test, members))
            return lambda value: all(test(value) for test in tests)
        case ex.Or(members):
            tests = list(map(membership_test, members))
            return lambda value: any(test(value) for test in tests)
        case ex.Not(operand):
            is_excluded = membership_test(operand)
            return lambda value: not is_excluded(value)
    raise RuleError(f"the data range {data_range} cannot be tested")
