import math
from datetime import UTC, date, datetime, time
from decimal import Decimal
from fractions import Fraction
from io import BytesIO
from itertools import product

import pytest
import rdflib
from pyoxigraph import RdfFormat, Triple, parse

from regr.errors import InputError
from regr.rdf.iris import resolve
from regr.rdf.namespaces import OWL, RDF_TYPE, STANDARD_PREFIXES, XSD
from regr.rdf.terms import literal, literal_of, named_node
from regr.rdf.writing import ALL_FORMATS, write_triples
from regr.rdf.xsd import exact_value, from_lexical, is_decimal, to_lexical

BASES = ["http://a/b/c/d;p?q", "http://a", "http://a/b#", "urn:x:y", "tag:a/b/c", "file:///a/b.owl"]
REFERENCES = ["", "#", "#s", "g", "g#", "./g", "g/", "/g", "//g", "?y", "g?y#s", ".", "g/./h", "g/../h", "/./g"]


def test_references_resolve_as_in_turtle():
    for base, reference in [*product(BASES, REFERENCES), *product(BASES[:2], ["..", "../g", "../../../g"])]:
        [triple] = parse(f"<{reference}> <a:> <a:> .", RdfFormat.TURTLE, base_iri=base)
        assert resolve(reference, base) == triple.subject.value, (base, reference)


@pytest.mark.parametrize(
    "value", ["a", True, -7, 2.0, 1e-30, math.inf, date(2020, 1, 2), time(3, 4), datetime(2020, 1, 2, tzinfo=UTC), b"x"]
)
def test_a_value_comes_back_from_its_literal(value):
    text, datatype = to_lexical(value)
    for found in (from_lexical(text, datatype), rdflib.Literal(text, datatype=datatype).toPython()):
        assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("2002-09-30T24:00:00Z", XSD + "dateTime"), ("2002-10-01T02:00:00+02:00", XSD + "dateTimeStamp")),
        (("1/4", OWL + "rational"), (".250", XSD + "decimal")),
        (("+007", XSD + "byte"), ("14/2", OWL + "rational")),
    ],
)
def test_two_texts_of_one_value(first, second):
    assert len({exact_value(*first), exact_value(*second)} - {None}) == 1
    assert exact_value(*first) == exact_value(*second)


def test_what_is_no_value_of_a_type():
    wrong = {"1/0": OWL + "rational", "128": XSD + "byte", "1_0": XSD + "int", "9999-12-31T24:00:00": XSD + "dateTime"}
    assert {exact_value(text, datatype) for text, datatype in wrong.items()} == {None}
    assert [is_decimal(Fraction(1, below)) for below in (1, 3, 40, 60, 1024)] == [True, False, True, False, True]


def test_values_and_texts_that_have_no_counterpart():
    assert to_lexical(Decimal("1E+2")) == ("100", XSD + "decimal")
    assert to_lexical([1]) is None
    assert from_lexical("x", "urn:own") is None
    with pytest.raises(InputError, match="'yes' is no boolean"):
        from_lexical("yes", XSD + "boolean")


@pytest.mark.parametrize("suffix", ALL_FORMATS)
def test_triples_come_back_from_each_syntax(suffix):
    objects = [
        *map(literal_of, ['a" . <b> é', 3, 10**30, False, 0.5, date(2020, 1, 2)]),
        literal("007", XSD + "integer"),
        literal("1", XSD + "boolean"),
        literal("Hund", language="de"),
        named_node("urn:x#/b"),
    ]
    triples = [Triple(named_node("urn:x#a"), named_node("urn:x#p"), term) for term in objects]
    triples.append(Triple(named_node("urn:x#b"), named_node(RDF_TYPE), named_node("urn:x#")))
    stream = BytesIO()
    write_triples(stream, triples, suffix, {**STANDARD_PREFIXES, "x": "urn:x#"})
    assert {quad.triple for quad in parse(stream.getvalue(), ALL_FORMATS[suffix])} == set(triples)
