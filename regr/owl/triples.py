"""Parsing the RDF syntaxes into triples, with pyoxigraph. `rdf_axioms` later reads the triples as OWL."""

import re
from itertools import accumulate
from typing import Any

from pyoxigraph import BlankNode, NamedNode, RdfFormat, parse

from regr.graph.expressions import Value
from regr.owl.document import (
    IMPORTS,
    MAX_DEPTH,
    TOO_DEEP,
    Node,
    OntologyDocument,
    ReadError,
    Triple,
    is_blank,
    language_tag,
)
from regr.rdf.iris import as_base, resolve
from regr.rdf.namespaces import OWL, RDF_TYPE

# TriG is a superset of Turtle and of N-Triples.
_FORMATS = {"Turtle": RdfFormat.TRIG, "JSON-LD": RdfFormat.JSON_LD, "RDF/XML": RdfFormat.RDF_XML}
# The opening and the closing brackets that the parser follows by recursion, so that too many would crash it.
_BRACKETS = {"JSON-LD": (("{", "["), ("}", "]")), "Turtle": (("<<",), (">>",))}
_MAX_NESTING = 4 * MAX_DEPTH + 10  # a level of an expression can take four brackets of JSON
_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?')  # one that is never closed is still read only once


def parse_rdf(text: str, syntax: str, name: str, base: str, xml_base: str = "") -> OntologyDocument:
    """Return a document with its triples, its imports and its own IRIs.

    Args:
        text: the whole file.
        syntax: "Turtle" (which covers N-Triples and TriG), "JSON-LD" or "RDF/XML".
        name: what errors call the file.
        base: what relative IRIs are resolved against.
        xml_base: the base that RDF/XML's root declares, for its relative namespaces. It need not be a valid IRI.
    """
    if syntax in _BRACKETS and _nesting(text, syntax) > _MAX_NESTING:
        raise ReadError(name, TOO_DEEP)
    nodes: Any = _NodeCache(xml_base or base)
    try:
        # Lenient, because published files have IRIs and rdf:IDs that the grammar forbids and that Protégé accepts.
        quads = parse(text, _FORMATS[syntax], base_iri=as_base(base), lenient=True)
        triples = [(nodes[quad.subject], nodes[quad.predicate], nodes[quad.object]) for quad in quads]
    except SyntaxError as error:
        if "remote context" in error.msg:
            raise ReadError(name, "its @context is remote, and is never fetched. Paste the context in") from error
        if "namespace bindings" in error.msg:
            raise ReadError(name, "one resource has over 128 XML namespaces in scope. Save it as Turtle") from error
        raise ReadError(name, f"its {syntax} is malformed or cut short: {error.msg[:300]}", error.lineno) from error
    imports = [target for _, predicate, target in triples if predicate == IMPORTS and isinstance(target, str)]
    return OntologyDocument(name, _own_iris(triples), imports, triples, prefixes=quads.prefixes, quoted=nodes.quoted)


class _NodeCache(dict[Any, Node]):
    """Our node for each of the parser's. Blank nodes are numbered as they appear, so no run differs from another."""

    def __init__(self, base: str) -> None:
        super().__init__()
        self._base = base
        self.quoted: dict[Value, Any] = {}

    def __missing__(self, parsed: Any) -> Node:
        node: Node
        if isinstance(parsed, NamedNode):
            node = resolve(parsed.value, self._base)  # the parser leaves a namespace such as xmlns="#" relative
        elif isinstance(parsed, BlankNode):
            node = f"_:b{len(self)}"
        elif hasattr(parsed, "datatype"):
            language = parsed.language
            node = Value(parsed.value, parsed.datatype.value, language_tag(language) if language else "")
        else:
            node = Value(str(parsed))  # a quoted triple, which can only annotate
            self.quoted[node] = (self[parsed.subject], self[parsed.predicate], self[parsed.object])
        self[parsed] = node
        return node


def _nesting(text: str, syntax: str) -> int:
    """Return how deep the brackets go, outside strings."""
    opening, closing = _BRACKETS[syntax]
    if not any(bracket in text for bracket in opening):
        return 0
    any_bracket = "|".join(map(re.escape, opening + closing))
    brackets = re.findall(any_bracket, _STRING.sub("", text))
    depths = accumulate(1 if bracket in opening else -1 for bracket in brackets)
    return max(depths, default=0)


def _own_iris(triples: list[Triple]) -> list[str]:
    """Return the IRI of the ontology that the triples are, and then its version IRI."""
    ontologies = [node for node, predicate, target in triples if predicate == RDF_TYPE and target == OWL + "Ontology"]
    if not ontologies:
        return []
    own = ontologies[0]
    if len(ontologies) > 1:
        # A file may also declare its imports and its earlier versions. Its own is one that no other refers to.
        referred_to = {target for node, _, target in triples if node in ontologies and target != node}
        own = next((node for node in ontologies if node not in referred_to), own)
    versions = [target for node, predicate, target in triples if node == own and predicate == OWL + "versionIRI"]
    return [iri for iri in (own, *versions) if isinstance(iri, str) and not is_blank(iri)]
