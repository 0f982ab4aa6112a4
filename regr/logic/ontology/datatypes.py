"""How data ranges and values include and exclude each other, such as `integer[< 18]` and `integer[>= 18]`.

Each is placed within an interval of one *value space*, such as the numbers or the times. Value spaces share no value.
So two ranges are disjoint if their intervals are. One lies within another if its interval does and the other range is
all of its own interval. What is not known here is left open, which loses entailments but adds no wrong one.

An *atom* is a data range's number in the normal form, where a single value is a `OneOf`. `add_entailed([a], [b])`
states that a lies within b, and `add_entailed([a, b], [])` that they are disjoint.
"""

import math
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from itertools import combinations, pairwise, product
from typing import NamedTuple

from regr.graph.axioms import DisjointClasses, Entailed
from regr.graph.expressions import Datatype, Expression, Facets, OneOf, Value
from regr.logic.ontology.normal_form import DisjointAtoms, NormalForm
from regr.rdf.namespaces import OWL, RDF, XSD
from regr.rdf.xsd import INTEGER_RANGES, exact_value

_INTEGER_DEPTH = 3  # the integers lie within the decimals, the rationals and the reals
_LONGEST_TEXT = 200  # the time to make a fraction grows with the square of its digits
_BEYOND_MICROSECONDS = re.compile(r"\.\d{7}")  # which Python's times drop
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class _Endpoint(NamedTuple):
    """One end of an interval. `offset` is +1 just above the number and -1 just below, so that ends sort as tuples."""

    number: Fraction | float
    offset: int = 0


class _ValueInterval(NamedTuple):
    """The values of one value space between two ends, which are included.

    Attributes:
        depth: how far down a line of nested types it is. Each depth lies within all lower ones.
        exact: whether the range is all of this interval, and not just some part of it.
    """

    space: str
    depth: int = 0
    low: _Endpoint = _Endpoint(-math.inf)
    high: _Endpoint = _Endpoint(math.inf)
    exact: bool = True


_INTERVALS = {
    OWL + "real": _ValueInterval("number"),
    OWL + "rational": _ValueInterval("number", 1),
    XSD + "decimal": _ValueInterval("number", 2),
    RDF + "PlainLiteral": _ValueInterval("text"),
    RDF + "langString": _ValueInterval("text", exact=False),
    XSD + "string": _ValueInterval("text", 1),
    XSD + "dateTime": _ValueInterval("time"),
    XSD + "dateTimeStamp": _ValueInterval("time", 1),
}
_INTERVALS |= {
    datatype: _ValueInterval("number", _INTEGER_DEPTH, _Endpoint(least), _Endpoint(greatest))
    for datatype, (least, greatest) in INTEGER_RANGES.items()
}
_INTERVALS |= {
    XSD + name: _ValueInterval("text", 1, exact=False)
    for name in ("normalizedString", "token", "language", "Name", "NCName", "NMTOKEN")
}
_INTERVALS |= {
    XSD + name: _ValueInterval(name) for name in ("boolean", "float", "double", "anyURI", "hexBinary", "base64Binary")
}
# The facets that move an end, each with the offset of that end.
_LOWER_FACETS = {XSD + "minInclusive": 0, XSD + "minExclusive": 1}
_UPPER_FACETS = {XSD + "maxInclusive": 0, XSD + "maxExclusive": -1}


def relate_data_ranges(form: NormalForm) -> None:
    """State how the data ranges and values that are atoms stand to each other."""
    intervals = {}
    for atom in sorted(form.data_atoms):
        interval = _interval(form.expressions[atom])
        if interval:
            intervals[atom] = interval
    values = [atom for atom in intervals if isinstance(form.expressions[atom], OneOf)]
    ranges = [atom for atom in intervals if not isinstance(form.expressions[atom], OneOf)]
    for first, second in [*combinations(ranges, 2), *product(values, ranges)]:
        if _are_disjoint(intervals[first], intervals[second]):
            form.add_entailed([first, second], [])
        if _is_within(intervals[first], intervals[second]):
            form.add_entailed([first], [second])
        if _is_within(intervals[second], intervals[first]):
            form.add_entailed([second], [first])
    _relate_values(form, values)


def _relate_values(form: NormalForm, values: list[int]) -> None:
    """State that the spellings of one value, such as 1 and 1.0, are equivalent, and that other values differ."""
    spellings: dict[object, list[int]] = defaultdict(list)
    for atom in values:
        match form.expressions[atom]:
            case OneOf((Value() as value,)):
                identity = _identity(value)
                if identity is not None:
                    spellings[identity].append(atom)
    for same in spellings.values():
        if len(same) > 1:
            for first, second in pairwise([*same, same[0]]):  # a circle of inclusions
                form.add_entailed([first], [second])
    distinct = tuple(same[0] for same in spellings.values())
    if len(distinct) > 1:
        source = Entailed(DisjointClasses(tuple(form.expressions[atom] for atom in distinct)))
        form.disjoint.append(DisjointAtoms(distinct, source))


def _interval(expression: Expression) -> _ValueInterval | None:
    """Return an interval that holds all of a data range or a value, or None if none is known."""
    match expression:
        case Datatype(iri):
            return _INTERVALS.get(iri)
        case Facets(Datatype(iri), limits) if iri in _INTERVALS:
            interval = _INTERVALS[iri]
            for facet, value in limits:
                interval = _narrowed(interval, facet, value)
            return interval
        case OneOf((Value() as value,)) if value.datatype in _INTERVALS:
            whole_type = _INTERVALS[value.datatype]
            number = _position(value, whole_type.space)
            if number is None:
                return whole_type._replace(exact=False)
            is_integer = whole_type.space == "number" and number == int(number)
            depth = _INTEGER_DEPTH if is_integer else whole_type.depth
            return _ValueInterval(whole_type.space, depth, _Endpoint(number), _Endpoint(number), exact=False)
    return None


def _narrowed(interval: _ValueInterval, facet: str, value: Value) -> _ValueInterval:
    """Return the interval under one more facet, which is a limit such as `>= 18`."""
    number = _position(value, interval.space)
    if number is not None and facet in _LOWER_FACETS:
        return interval._replace(low=max(interval.low, _Endpoint(number, _LOWER_FACETS[facet])))
    if number is not None and facet in _UPPER_FACETS:
        return interval._replace(high=min(interval.high, _Endpoint(number, _UPPER_FACETS[facet])))
    return interval._replace(exact=False)  # a pattern or a length takes away values, but who knows which


def _position(value: Value, space: str) -> Fraction | float | None:
    """Return where a finite value lies in the order of a value space, if it is of that space and that is certain."""
    if value.datatype not in _INTERVALS or _INTERVALS[value.datatype].space != space:
        return None
    if len(value.text) > _LONGEST_TEXT:
        return None
    # Times with no zone are only partly ordered, so a time must be one of the type that has a zone.
    read = exact_value(value.text, XSD + "dateTimeStamp" if space == "time" else value.datatype)
    if read is None:
        return None
    if read.space == "number":
        return Fraction(read.value)
    if read.space in ("float", "double") and math.isfinite(read.value):
        return float(read.value)
    if read.space == "dateTime" and not _BEYOND_MICROSECONDS.search(value.text):
        return int((read.value - _EPOCH) // timedelta(microseconds=1))
    return None


def _identity(value: Value) -> object:
    """Return what two literals share exactly if they are one value, or None if that is not known."""
    if value.datatype in (XSD + "string", RDF + "langString"):
        return value.text, value.language.lower()
    if value.datatype == XSD + "boolean":
        return exact_value(value.text, value.datatype)  # with its space, since Python takes True for 1
    if value.datatype in (XSD + "float", XSD + "double"):
        number = _position(value, _INTERVALS[value.datatype].space)
        return None if number is None else (value.datatype, number, math.copysign(1, number))  # -0 is not 0
    return _position(value, "number")


def _integer_ends(low: _Endpoint, high: _Endpoint) -> tuple[_Endpoint, _Endpoint]:
    """Move two ends inward, to the first and the last integer between them."""
    if low.number != -math.inf:
        low = _Endpoint(math.floor(low.number) + 1 if low.offset else math.ceil(low.number))
    if high.number != math.inf:
        high = _Endpoint(math.ceil(high.number) - 1 if high.offset else math.floor(high.number))
    return low, high


def _are_disjoint(first: _ValueInterval, second: _ValueInterval) -> bool:
    """Whether it is certain that no value lies in both."""
    if first.space != second.space:
        return True
    low = max(first.low, second.low)
    high = min(first.high, second.high)
    if _INTEGER_DEPTH in (first.depth, second.depth):  # then only an integer could be in both
        low, high = _integer_ends(low, high)
    return low > high


def _is_within(inner: _ValueInterval, outer: _ValueInterval) -> bool:
    """Whether it is certain that each value of the inner range lies in the outer one."""
    if not outer.exact or inner.space != outer.space or inner.depth < outer.depth:
        return False
    low = inner.low
    high = inner.high
    if inner.depth == _INTEGER_DEPTH:
        low, high = _integer_ends(low, high)
    return outer.low <= low and high <= outer.high
