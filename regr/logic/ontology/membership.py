"""Whether a literal's value lies in a data range such as `xsd:integer[>= 18]`.

Values lie in *value spaces*, which share nothing: the decimal numbers, the doubles, the dates and so on. So the integer
1 and the decimal 1.0 are one value, and the double 1.0 is another. An answer of None means that regr cannot tell, as
for a datatype that it does not know.
"""

import operator
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache

from regr.graph import expressions as ex
from regr.graph.expressions import Expression, Value
from regr.rdf.namespaces import OWL, RDF, XSD
from regr.rdf.xsd import INTEGER_RANGES, DataValue, exact_value, is_decimal, is_integer_of, value_space

_ORDERS = {
    XSD + "minInclusive": operator.ge,
    XSD + "minExclusive": operator.gt,
    XSD + "maxInclusive": operator.le,
    XSD + "maxExclusive": operator.lt,
}
_LENGTHS = {XSD + "length": operator.eq, XSD + "minLength": operator.ge, XSD + "maxLength": operator.le}


@lru_cache(maxsize=1 << 12)  # for the bounds of facets, which are asked for again with each literal
def value_of(literal: Value) -> DataValue | None:
    """Return what a literal stands for, or None if its text is no value of its datatype.

    A literal of a datatype that regr does not know stands for its own text, in a space of that datatype's name.
    """
    if literal.language:
        return DataValue("tagged", (literal.text, literal.language.lower()))
    return exact_value(literal.text, literal.datatype)


def is_valid(literal: Value) -> bool:
    """Whether a literal's text is a value of its datatype, as far as regr knows that datatype."""
    return value_of(literal) is not None


def lies_in(literal: Value, data_range: Expression, definitions: Mapping[str, Expression] | None = None) -> bool | None:
    """Whether a literal's value lies in a data range, or None if regr cannot tell.

    Args:
        definitions: the data range that each of an ontology's own datatypes stands for, by its IRI.
    """
    definitions = definitions or {}
    value = value_of(literal)
    if value is None:
        return False
    match data_range:
        case ex.Datatype(iri) if iri in definitions:
            # Leaving this definition out ends a circle of definitions.
            others = {name: definition for name, definition in definitions.items() if name != iri}
            return lies_in(literal, definitions[iri], others)
        case ex.Datatype(iri):
            return _is_of_type(literal, value, iri)
        case ex.Facets(datatype, limits):
            is_of_type = lies_in(literal, datatype, definitions)
            if is_of_type is False:
                return False
            return _all([is_of_type, *(_meets(literal, value, facet, bound) for facet, bound in limits)])
        case ex.OneOf(members):
            return any(isinstance(member, Value) and value_of(member) == value for member in members)
        case ex.And(members):
            return _all(lies_in(literal, member, definitions) for member in members)
        case ex.Or(members):
            return _not(_all(_not(lies_in(literal, member, definitions)) for member in members))
        case ex.Not(operand):
            return _not(lies_in(literal, operand, definitions))
        case ex.Named():  # simplifying turns "any value" and "no value" into these two classes
            return {ex.THING: True, ex.NOTHING: False}.get(data_range)
    return None


def _is_of_type(literal: Value, value: DataValue, datatype: str) -> bool | None:
    """Whether a literal's value is one of a built-in datatype's, or None if that datatype is not known."""
    if datatype in (literal.datatype, ex.ANY_VALUE.iri):
        return True
    if value_space(datatype) == "string":
        return value.space == "string" and exact_value(value.value, datatype) is not None
    if datatype in INTEGER_RANGES:
        return value.space == "number" and is_integer_of(value.value, datatype)
    if datatype in (OWL + "real", OWL + "rational"):
        return value.space == "number"
    if datatype == RDF + "PlainLiteral":
        return value.space in ("string", "tagged")
    if datatype == RDF + "langString":
        return value.space == "tagged"
    if datatype == XSD + "decimal":
        return value.space == "number" and is_decimal(value.value)
    if datatype == XSD + "dateTimeStamp":  # only the text shows whether it had a zone
        return value.space == "dateTime" and exact_value(literal.text, datatype) is not None
    space = value_space(datatype)
    return None if space is None else value.space == space


def _meets(literal: Value, value: DataValue, facet: str, bound: Value) -> bool | None:
    """Whether a value of the right datatype is within one facet."""
    limit = value_of(bound)
    if limit is None:
        return None
    if facet in _ORDERS:
        # People write `xsd:double[>= 0]`, whose bound is an integer.
        are_numbers = {value.space, limit.space} <= {"number", "double", "float"}
        if are_numbers and value.space != limit.space:
            return bool(_ORDERS[facet](float(value.value), float(limit.value)))
        is_ordered = value.space == limit.space and value.space != "duration"
        return bool(_ORDERS[facet](value.value, limit.value)) if is_ordered else None
    if facet in _LENGTHS and limit.space == "number":
        content = value.value if isinstance(value.value, bytes) else literal.text
        return bool(_LENGTHS[facet](len(content), limit.value))
    if facet == XSD + "pattern":
        with suppress(re.error):
            return re.fullmatch(bound.text, literal.text) is not None
    if facet == RDF + "langRange":
        is_any = bound.text == "*" and literal.language != ""
        return is_any or f"{literal.language}-".lower().startswith(f"{bound.text}-".lower())
    return None


def _not(answer: bool | None) -> bool | None:
    return None if answer is None else not answer


def _all(answers: Iterable[bool | None]) -> bool | None:
    """ "And" over answers that may be unknown: one False decides, and otherwise one None leaves it open."""
    given = set(answers)
    if False in given:
        return False
    return None if None in given else True
