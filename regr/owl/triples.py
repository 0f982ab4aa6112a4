"""RDF syntaxes to triples."""

from typing import Any

from pyoxigraph import BlankNode, NamedNode, RdfFormat, parse

from regr.graph.expressions import OWL, RDF, Value, escape_iri
from regr.owl.document import IMPORTS, Document, Node, ReadError

TYPE = RDF + "type"
_FORMATS = {"Turtle": RdfFormat.TRIG, "JSON-LD": RdfFormat.JSON_LD, "RDF/XML": RdfFormat.RDF_XML}


class _Nodes(dict[Any, Node]):
    """Our node for each of the parser's. Blank nodes are numbered as they appear, so no run differs from another."""

    def __missing__(self, node: Any) -> Node:
        if isinstance(node, NamedNode):
            made: Node = escape_iri(node.value)
        elif isinstance(node, BlankNode):
            made = f"_:b{len(self)}"
        elif hasattr(node, "datatype"):
            made = Value(node.value, node.datatype.value, node.language or "")
        else:
            made = Value(str(node))  # a quoted triple, which can only annotate
        self[node] = made
        return made


def parse_rdf(text: str, syntax: str, name: str, base: str) -> Document:
    """Parse RDF. Turtle's parser also reads N-Triples and TriG."""
    nodes: Any = _Nodes()
    try:
        # Lenient, because published files have IRIs and rdf:IDs that the grammar forbids and that Protégé accepts.
        quads = parse(text, _FORMATS[syntax], base_iri=base, lenient=True)
        triples = [(nodes[quad.subject], nodes[quad.predicate], nodes[quad.object]) for quad in quads]
    except SyntaxError as error:
        if "remote context" in error.msg:
            raise ReadError(name, "its @context is remote, and is never fetched. Paste the context in") from error
        raise ReadError(name, f"its {syntax} is malformed or cut short: {error.msg[:300]}") from error
    document = Document(name, triples=triples)
    document.imports = [target for _, verb, target in triples if verb == IMPORTS and isinstance(target, str)]
    headers = [node for node, verb, target in triples if verb == TYPE and target == OWL + "Ontology"]
    mentioned = {target for node, _, target in triples if node in headers and target != node} if headers[1:] else ()
    own = next((node for node in headers if node not in mentioned), headers[0] if headers else None)
    versions = [target for node, verb, target in triples if node == own and verb == OWL + "versionIRI"]
    document.iris = [iri for iri in (own, *versions) if isinstance(iri, str) and not iri.startswith("_:")]
    return document
