"""From a source to a graph."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from io import BytesIO
from math import inf
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, get_args
from urllib.parse import unquote

from regr.errors import OntologyError
from regr.graph import Concept, Graph
from regr.graph.axioms import Axiom, Declaration, Header, MissingImport, Reasoner
from regr.graph.expressions import OWL, DataRole, Individual, Named, Role, Value, local_name
from regr.graph.graph import STRUCTURE
from regr.owl.attributes import declare_attributes
from regr.owl.document import Document, ReadError
from regr.owl.imports import Imports, gather, local_path
from regr.owl.rdf_axioms import read_axioms
from regr.owl.syntaxes import read_file
from regr.owl.triples import parse_rdf


class MissingImportWarning(UserWarning):
    """An imported ontology is not among the local files, so its axioms are not enforced."""


def load_ontology(
    source: Any,
    *,
    imports: Imports = (),
    reasoner: Reasoner | None = Header.reasoner,
    time_limit: float = Header.time_limit,
) -> Graph:
    """Read an ontology, with its imports, as a graph of concepts.

    Args:
        source: a file in RDF/XML, Turtle, N-Triples, JSON-LD, OWL/XML, functional, Manchester or OBO syntax,
            whatever its extension; an `rdflib.Graph`; or an owlready2 ontology.
        imports: files to load with it, folders to look for imports in, or a mapping from IRIs to files.
            Files beside the source, and its catalog-v001.xml, are found without this.
        reasoner: "rustdl", "hermit" (needs Java), or None for regr's own rules alone. It runs when the graph is
            compiled, on the axioms that bear on what is scored.
        time_limit: the seconds that the reasoner may take.
    """
    if reasoner not in (*get_args(Reasoner), None):
        raise OntologyError(f"reasoner is 'rustdl', 'hermit' or None, not {reasoner!r}.")
    if not (isinstance(time_limit, Real) and 0 < time_limit < inf):
        raise OntologyError(f"time_limit is a positive number of seconds, not {time_limit!r}.")
    path = _path_of(source)
    documents, missing = gather([read_file(path)] if path else _read_object(source), path, imports)
    title = path.name if path else documents[0].name
    graph = _build(title, [*documents, read_axioms(documents)], map(MissingImport, missing))
    graph.ontology = Header(next(iter(documents[0].iris), ""), reasoner, float(time_limit))
    if not (graph.concepts or graph.relations or graph.axioms or documents[0].iris or _has_header(documents[0])):
        raise ReadError(str(path or title), "it holds no ontology: no header, no class, no property and no axiom")
    for iri in missing:
        message = f"{title} imports {iri}, which was not found, so its axioms are not enforced."
        warnings.warn(f"{message} Put the file beside it, or pass it in `imports`.", MissingImportWarning, 2)
    return graph


def _path_of(source: Any) -> Path | None:
    if isinstance(source, str) and source.startswith(("http://", "https://", "ftp://")):
        raise ReadError(source, "ontologies are never fetched. Download the file and pass its path")
    if isinstance(source, str) and ("\n" in source or "\0" in source):
        raise OntologyError("load_ontology takes the path of a file, not its text. Write the text to a file first.")
    return local_path(source) if isinstance(source, str | PathLike) else None


def _read_object(source: Any) -> list[Document]:
    """Read another library's ontology, without importing that library."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if "rdflib" in libraries and hasattr(source, "serialize"):
        try:
            text = source.serialize(format="nt")
        except Exception as error:  # rdflib raises no narrower kind for a malformed IRI
            raise ReadError("the rdflib graph", str(error)) from error
        return [parse_rdf(text, "Turtle", "the rdflib graph", "urn:regr:")]
    if "owlready2" in libraries and hasattr(source, "indirectly_imported_ontologies"):
        documents = []
        for ontology in dict.fromkeys([source, *source.indirectly_imported_ontologies()]):
            ontology.save(stream := BytesIO(), format="ntriples")
            documents.append(parse_rdf(stream.getvalue().decode(), "Turtle", ontology.name, "urn:regr:"))
        return documents
    kinds = "a path, an rdflib.Graph or an owlready2 ontology"
    raise OntologyError(f"load_ontology takes {kinds}, not {type(source).__name__}.")


def _has_header(document: Document) -> bool:
    return not document.triples or any(target == OWL + "Ontology" for _, _, target in document.triples)


def _build(source: str, documents: list[Document], extra: Iterable[Axiom]) -> Graph:
    axioms = {*extra, *(axiom for document in documents for axiom in document.axioms)}
    entities = {entity for document in documents for entity in document.entities}
    entities.update(entity for axiom in axioms for entity in axiom.entities())
    entities = {entity for entity in entities if not entity.iri.startswith((OWL, "_:"))}
    labels = defaultdict(set)
    for document in documents:
        for iri, label in document.labels:
            labels[iri].add(label)

    graph = Graph(name=source)
    for kind in (Named, Role):
        for iri in sorted({entity.iri for entity in entities if isinstance(entity, kind)}):
            if not (kind is Role and _restore_structure(graph, iri)):
                name, texts = local_name(iri), sorted({label.text for label in labels[iri]})
                title = _title(labels[iri]) or name
                Concept(name, iri=iri, labels=texts, title=title, relation=kind is Role, graph=graph)
    axioms.update(Declaration(entity) for entity in entities if isinstance(entity, Individual | DataRole))
    graph.add(sorted(axioms, key=repr))
    declare_attributes(graph)
    return graph


def _title(labels: set[Value]) -> str:
    """Return a label in English, or else one with no language, or else nothing."""
    usable = [label for label in labels if label.language.lower().partition("-")[0] in ("en", "")]
    return min(usable, key=lambda label: (not label.language, label.language, label.text)).text if usable else ""


def _restore_structure(graph: Graph, iri: str) -> Concept | None:
    """Declare again the containment or the argument that a graph from Python was saved with."""
    match iri.removeprefix(STRUCTURE).split("/") if iri.startswith(STRUCTURE) else None:
        case ["contains", whole, part] if graph.with_iri(unquote(whole)) and graph.with_iri(unquote(part)):
            return graph[unquote(whole)].contains(graph[unquote(part)])
        case ["argument", place] if place.isdecimal():
            return graph.argument(int(place) - 1)
    return None
