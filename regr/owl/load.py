"""From a source to a graph."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

from regr.errors import OntologyError
from regr.graph import Concept, Graph
from regr.graph.axioms import Axiom, Declaration, MissingImport
from regr.graph.expressions import OWL, DataRole, Entity, Individual, Named, Role, local_name
from regr.owl.document import Document, ReadError
from regr.owl.imports import Imports, gather
from regr.owl.rdf_axioms import read_axioms
from regr.owl.syntaxes import read_bytes, read_file


class MissingImportWarning(UserWarning):
    """An imported ontology is not among the local files, so its axioms are not enforced."""


def load_ontology(source: Any, *, imports: Imports = ()) -> Graph:
    """Read an ontology, with its imports, as a graph of concepts.

    Args:
        source: a file in RDF/XML, Turtle, N-Triples, JSON-LD, OWL/XML, functional, Manchester or OBO syntax,
            whatever its extension; an `rdflib.Graph`; or an owlready2 ontology.
        imports: files to load with it, folders to look for imports in, or a mapping from IRIs to files.
            Files beside the source, and its catalog-v001.xml, are found without this.
    """
    path = _path_of(source)
    documents, missing = gather(read_file(path) if path else _read_object(source), path, imports)
    title = path.name if path else documents[0].name
    for iri in missing:
        message = f"{title} imports {iri}, which was not found, so its axioms are not enforced."
        warnings.warn(f"{message} Put the file beside it, or pass it in `imports`.", MissingImportWarning, 2)
    graph = _build(title, [*documents, read_axioms(documents)], map(MissingImport, missing))
    return graph


def _path_of(source: Any) -> Path | None:
    if isinstance(source, str) and source.startswith(("http://", "https://", "ftp://")):
        raise ReadError(source, "ontologies are never fetched. Download the file and pass its path")
    return Path(source).expanduser() if isinstance(source, str | PathLike) else None


def _read_object(source: Any) -> Document:
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if "rdflib" in libraries and hasattr(source, "serialize"):
        return read_bytes(
            source.serialize(format="nt", encoding="utf-8") or b"<urn:a> <urn:b> <urn:c> .",
            "the rdflib graph",
            "urn:regr:",
        )
    if "owlready2" in libraries and hasattr(source, "indirectly_imported_ontologies"):
        stream = BytesIO()
        source.save(stream, format="ntriples")
        return read_bytes(stream.getvalue(), source.name, "urn:regr:")
    raise OntologyError(
        f"load_ontology takes a path, an rdflib.Graph or an owlready2 ontology, not {type(source).__name__}."
    )


def _build(title: str, documents: list[Document], extra: Iterable[Axiom]) -> Graph:
    axioms = {*extra, *(axiom for document in documents for axiom in document.axioms)}
    entities = {entity for document in documents for entity in document.entities}
    entities.update(term for axiom in axioms for term in axiom.walk() if isinstance(term, Entity))
    entities = {entity for entity in entities if not entity.iri.startswith((OWL, "_:"))}
    labels = defaultdict(set)
    for document in documents:
        for iri, label in document.labels:
            labels[iri].add(label)

    graph = Graph(name=title)
    for kind in (Named, Role):
        for iri in sorted({entity.iri for entity in entities if isinstance(entity, kind)}):
            Concept(local_name(iri), iri=iri, labels=sorted(labels[iri]), relation=kind is Role, graph=graph)
    axioms.update(Declaration(entity) for entity in entities if isinstance(entity, Individual | DataRole))
    graph.add(sorted(axioms, key=repr))
    return graph
