"""RDF terms, held as their N-Triples text, and the Python values that they stand for."""

import json
import re
from base64 import b64encode
from typing import Any

import pyoxigraph
import rdflib

from regr.data.rdf import REGR
from regr.errors import InputError
from regr.experts.fingerprints import plain, to_json
from regr.graph.expressions import RDF, RDFS, XSD

Term = str
"""<an IRI>, "a literal", _:blank or, in a pattern, ?variable. Only pyoxigraph escapes what goes into one."""
Triple = tuple[Term, Term, Term]
Values = dict[Term, Term]

TYPE, BAG, MEMBER, ITEM = f"<{RDF}type>", f"<{RDF}Bag>", f"<{RDFS}member>", f"<{RDF}li>"
POSITION = f"<{RDF}_"  # as in rdf:_1
CONFIDENCE = f"<{REGR}confidence>"
BLANK = "urn:regr:blank:"
"""Stands before the label of a blank node, which so keeps its identity on the way to a service and back."""
_JSON = RDF + "JSON"
_LABEL = re.compile(r"[A-Za-z0-9_-]+")


def iri(text: str) -> Term:
    try:
        return str(pyoxigraph.NamedNode(text))
    except ValueError as error:
        raise InputError(f"{text[:200]!r} is no absolute IRI: {error}.") from None


def literal(text: str, datatype: str | None = None, language: str | None = None) -> Term:
    try:
        if language or not datatype:
            return str(pyoxigraph.Literal(text, language=language or None))
        return str(pyoxigraph.Literal(text, datatype=pyoxigraph.NamedNode(datatype)))
    except ValueError as error:
        raise InputError(f"{text[:200]!r} is no valid literal: {error}.") from None


def to_oxigraph(term: Term) -> Any:
    return next(pyoxigraph.parse(f"<a:> <a:> {term} .", pyoxigraph.RdfFormat.N_TRIPLES, lenient=True)).object


def to_term(value: Any) -> Term:
    """Return an rdflib term as it is, a scalar as a typed literal, and an array, list or dict as a JSON literal."""
    if isinstance(value, rdflib.URIRef):
        return iri(str(value))
    if isinstance(value, rdflib.BNode):
        return f"<{BLANK}{value if _LABEL.fullmatch(value) else value.encode().hex()}>"
    if isinstance(value, rdflib.Literal):
        return literal(str(value), value.datatype and str(value.datatype), value.language)
    if hasattr(value, "tolist"):
        value = plain(value)
    if isinstance(value, list | tuple | dict):
        return literal(to_json(value), _JSON)
    if isinstance(value, str):
        return literal(value)
    if isinstance(value, bool | int | float):
        return str(pyoxigraph.Literal(value))
    if isinstance(value, bytes):
        return literal(b64encode(value).decode(), XSD + "base64Binary")
    typed = rdflib.Literal(value)
    if typed.datatype is None:
        raise InputError(
            f"A {type(value).__name__} is no RDF value. Give text, a number, a date, an array or a URIRef."
        )
    return to_term(typed)


def to_node(term: Term) -> rdflib.term.Identifier:
    if term.startswith(f"<{BLANK}"):
        return rdflib.BNode(term[len(BLANK) + 1 : -1])
    if term[0] == "<":
        return rdflib.URIRef(term[1:-1])
    value = to_oxigraph(term)
    datatype = None if value.language or value.datatype.value == XSD + "string" else value.datatype.value
    return rdflib.Literal(value.value, value.language, datatype, normalize=False)


def to_value(term: Term) -> Any:
    """Return a resource as an rdflib term, and a literal as the Python value that `to_term` would make it from."""
    if term.endswith(f"^^<{_JSON}>"):
        try:
            return json.loads(to_oxigraph(term).value)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{term[:80]} is typed as JSON, but is none: {error}.") from None
    node = to_node(term)
    return node.toPython() if isinstance(node, rdflib.Literal) and not node.language else node
