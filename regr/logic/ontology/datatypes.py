"""How data ranges and values include and exclude each other. What is not known here is left open."""

import math
import re
import struct
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from itertools import combinations, pairwise, product
from typing import NamedTuple

from regr.graph.axioms import DisjointClasses, Entailed
from regr.graph.expressions import OWL, RDF, XSD, Datatype, Expression, Facets, OneOf, Value
from regr.logic.ontology.normal import Exclusion, NormalForm

Bound = tuple[Fraction | float, int]  # a number, and +1 or -1 to stand just above or below it

_WHOLE = 3


class _Span(NamedTuple):
    """Values of one family between two bounds. Families share no value.

    Attributes:
        grade: a span lies within those of a lower grade, as the integers lie within the decimals.
        exact: whether the range is all of this span, not just a part of it.
    """

    family: str
    grade: int = 0
    low: Bound = (-math.inf, 0)
    high: Bound = (math.inf, 0)
    exact: bool = True


def _integers(low: float = -math.inf, high: float = math.inf) -> _Span:
    return _Span("number", _WHOLE, (low, 0), (high, 0))


_SPANS = {
    OWL + "real": _Span("number"),
    OWL + "rational": _Span("number", 1),
    XSD + "decimal": _Span("number", 2),
    XSD + "integer": _integers(),
    XSD + "nonNegativeInteger": _integers(low=0),
    XSD + "positiveInteger": _integers(low=1),
    XSD + "nonPositiveInteger": _integers(high=0),
    XSD + "negativeInteger": _integers(high=-1),
    **{
        XSD + name: span
        for size, bits in (("Long", 64), ("Int", 32), ("Short", 16), ("Byte", 8))
        for name, span in (
            (size.lower(), _integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)),
            (f"unsigned{size}", _integers(0, 2**bits - 1)),
        )
    },
    RDF + "PlainLiteral": _Span("text"),
    RDF + "langString": _Span("text", exact=False),
    XSD + "string": _Span("text", 1),
    **{
        XSD + name: _Span("text", 1, exact=False)
        for name in ("normalizedString", "token", "language", "Name", "NCName", "NMTOKEN")
    },
    **{XSD + name: _Span(name) for name in ("boolean", "float", "double", "anyURI", "hexBinary", "base64Binary")},
    XSD + "dateTime": _Span("time"),
    XSD + "dateTimeStamp": _Span("time", 1),
}
_BOUNDS = {
    "minInclusive": ("low", 0),
    "minExclusive": ("low", 1),
    "maxInclusive": ("high", 0),
    "maxExclusive": ("high", -1),
}


def relate_data(form: NormalForm) -> None:
    """State how the data ranges and values that are atoms stand to each other."""
    spans = {atom: span for atom in sorted(form.data_atoms) if (span := _span(form.terms[atom]))}
    ranges = [atom for atom in spans if not isinstance(form.terms[atom], OneOf)]
    spellings: dict[object, list[int]] = defaultdict(list)
    for atom in spans:
        match form.terms[atom]:
            case OneOf((Value() as value,)) if (identity := _identity(value)) is not None:
                spellings[identity].append(atom)
    values = [atom for atom in spans if isinstance(form.terms[atom], OneOf)]
    facts: list[tuple[tuple[int, ...], tuple[int, ...]]] = []
    for first, second in [*combinations(ranges, 2), *product(values, ranges)]:
        if _are_apart(spans[first], spans[second]):
            facts.append(((first, second), ()))
        facts += [((a,), (b,)) for a, b in ((first, second), (second, first)) if _is_within(spans[a], spans[b])]
    for same in spellings.values():
        facts += [((first,), (second,)) for first, second in pairwise(same + same[:1]) if first != second]
    form.implications += [form.entailed(*fact) for fact in facts]
    if len(distinct := tuple(same[0] for same in spellings.values())) > 1:
        form.exclusions.append(Exclusion(distinct, Entailed(DisjointClasses(tuple(form.terms[a] for a in distinct)))))


def _span(expression: Expression) -> _Span | None:
    match expression:
        case Datatype(iri):
            return _SPANS.get(iri)
        case Facets(Datatype(iri), limits) if iri in _SPANS:
            span = _SPANS[iri]
            for facet, value in limits:
                side, nudge = _BOUNDS.get(facet.removeprefix(XSD), ("", 0))
                if not side or (number := _position(value, span.family)) is None:
                    span = span._replace(exact=False)
                elif side == "low":
                    span = span._replace(low=max(span.low, (number, nudge)))
                else:
                    span = span._replace(high=min(span.high, (number, nudge)))
            return span
        case OneOf((Value() as value,)) if value.datatype in _SPANS:
            span = _SPANS[value.datatype]._replace(exact=False)
            if (number := _position(value, span.family)) is None:
                return span
            grade = _WHOLE if span.family == "number" and number == int(number) else span.grade
            return _Span(span.family, grade, (number, 0), (number, 0), False)
    return None


def _position(value: Value, family: str) -> Fraction | float | None:
    """Return where a finite value lies in the order of a family, if it is of that family and that is certain."""
    text = value.text.strip()
    if value.datatype not in _SPANS or _SPANS[value.datatype].family != family:
        return None
    with suppress(ValueError, OverflowError):
        match family:
            case "number" if re.fullmatch(r"[+-]?(\d{1,99}(\.\d{0,99}|/0*[1-9]\d{0,99})?|\.\d{1,99})", text):
                return Fraction(text)
            case "float" | "double":
                width = f"<{family[0]}"
                number: float = struct.unpack(width, struct.pack(width, float(text)))[0]
                return number if math.isfinite(number) else None
            case "time" if re.search(r"T[\d:]+(\.\d{1,6})?(Z|[+-][\d:]+)$", text):  # with no zone, order is partial
                return (datetime.fromisoformat(text) - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)
    return None


def _identity(value: Value) -> object:
    """Return what two literals share exactly if they are one value, or None if that is not known."""
    if value.datatype in (XSD + "string", RDF + "langString"):
        return value.text, value.language.lower()
    if value.datatype == XSD + "boolean":
        return {"true": "true", "1": "true", "false": "false", "0": "false"}.get(value.text.strip())
    if value.datatype in (XSD + "float", XSD + "double"):
        number = _position(value, _SPANS[value.datatype].family)
        return None if number is None else (value.datatype, number, math.copysign(1, number))  # -0 is not 0
    return _position(value, "number")


def _whole(low: Bound, high: Bound) -> tuple[Bound, Bound]:
    """Narrow bounds to the integers between them."""
    first = low[0] if low[0] == -math.inf else math.floor(low[0]) + 1 if low[1] else math.ceil(low[0])
    last = high[0] if high[0] == math.inf else math.ceil(high[0]) - 1 if high[1] else math.floor(high[0])
    return (first, 0), (last, 0)


def _are_apart(first: _Span, second: _Span) -> bool:
    low, high = max(first.low, second.low), min(first.high, second.high)
    if _WHOLE in (first.grade, second.grade):
        low, high = _whole(low, high)
    return first.family != second.family or low > high


def _is_within(inner: _Span, outer: _Span) -> bool:
    low, high = _whole(inner.low, inner.high) if inner.grade == _WHOLE else (inner.low, inner.high)
    is_kin = inner.family == outer.family and inner.grade >= outer.grade
    return outer.exact and is_kin and outer.low <= low and high <= outer.high
