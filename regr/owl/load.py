"""From an ontology, in a file or in another library's object, to a graph."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any, get_args
from urllib.parse import unquote

from regr.errors import OntologyError
from regr.graph import Concept, Graph
from regr.graph.aliases import obo_id
from regr.graph.axioms import Axiom, Declaration, Header, MissingImport, Reasoner, checked_time_limit
from regr.graph.expressions import DataRole, Individual, Named, Role, Value
from regr.graph.names import STRUCTURE, Wording
from regr.owl.attributes import declare_data_properties
from regr.owl.definitions import english_text, read_definitions
from regr.owl.document import NO_LANGUAGE, OntologyDocument, ReadError, data_value
from regr.owl.identifiers import read_aliases
from regr.owl.imports import Imports, local_path, with_imports
from regr.owl.rdf_axioms import read_axioms
from regr.owl.syntaxes import read_file
from regr.owl.triples import parse_rdf
from regr.rdf.iris import local_name
from regr.rdf.namespaces import OWL
from regr.storage.reads import recording_reads


class MissingImportWarning(UserWarning):
    """An imported ontology is not among the local files, so its axioms are not enforced."""


def load_ontology(
    source: Any,
    *,
    imports: Imports = (),
    follow: Iterable[str] | None = None,
    reasoner: Reasoner | None = Header.reasoner,
    time_limit: float = Header.time_limit,
) -> Graph:
    """Read an ontology, with its imports, as a graph of concepts.

    Args:
        source: a file in RDF/XML, Turtle, N-Triples, JSON-LD, OWL/XML, functional, Manchester or OBO syntax,
            whatever its extension; an `rdflib.Graph`; or an owlready2 ontology.
        imports: files to load with it, folders to look for imports in, or a mapping from IRIs to files.
            Files beside the source, and its catalog-v001.xml, are found without this.
        follow: the relations along which annotations go upward, so that a row with a part's term has the whole's too.
            By default, that is `part_of` in the Gene Ontology and in ontologies like it. An empty list follows none.
        reasoner: "rustdl", "hermit" (needs Java), or None for regr's own rules alone. It runs when the graph is
            compiled, on the axioms that bear on what is scored.
        time_limit: the seconds that the reasoner may take.

    Returns:
        A graph with a concept for each class and object property, and with every axiom and SHACL shape.

    Raises:
        OntologyError: if the source or one of its imports cannot be read.
    """
    if reasoner not in (*get_args(Reasoner), None):
        raise OntologyError(f"reasoner is 'rustdl', 'hermit' or None, not {reasoner!r}.")
    seconds = checked_time_limit(time_limit)
    path = _path_of(source)
    with recording_reads() as files_read:
        loaded = [read_file(path)] if path else _read_object(source)
        documents, missing = with_imports(loaded, path, imports)
    main = documents[0]
    title = path.name if path else main.name

    # RDF is read as axioms only now, since that needs the declarations of all the imports.
    graph = _build_graph(title, [*documents, read_axioms(documents)], map(MissingImport, missing))
    graph.files.extend(map(Path, files_read.values()))
    iri = main.iris[0] if main.iris else ""
    graph.ontology = Header(iri, reasoner, seconds, _followed(graph, follow))
    is_empty = not (graph.concepts or graph.relations or graph.axioms or graph.shapes)
    if is_empty and not _has_header(main):
        raise ReadError(str(path or title), "it holds no ontology: no header, no class, no property and no axiom")
    for missing_iri in missing:
        message = f"{title} imports {missing_iri}, which was not found, so its axioms are not enforced."
        warnings.warn(f"{message} Put the file beside it, or pass it in `imports`.", MissingImportWarning, 2)
    return graph


def _followed(graph: Graph, names: Iterable[str] | None) -> tuple[str, ...] | None:
    """Return the IRIs of the relations that the user wants followed."""
    if names is None:
        return None
    if isinstance(names, str):
        raise OntologyError(f"follow takes a list of relations, such as [{names!r}].")
    relations = {relation.iri for relation in graph.relations}
    return tuple(graph.names.find(name, relations, "relation") for name in names)


def _path_of(source: Any) -> Path | None:
    """Return the file that a source names, or None if it is another library's object."""
    if isinstance(source, str) and source.startswith(("http://", "https://", "ftp://")):
        raise ReadError(source, "ontologies are never fetched. Download the file and pass its path")
    if isinstance(source, str) and ("\n" in source or "\0" in source):
        raise OntologyError("load_ontology takes the path of a file, not its text. Write the text to a file first.")
    return local_path(source) if isinstance(source, str | PathLike) else None


def _read_object(source: Any) -> list[OntologyDocument]:
    """Read another library's ontology by way of N-Triples, without importing that library."""
    libraries = {ancestor.__module__.partition(".")[0] for ancestor in type(source).__mro__}
    if "rdflib" in libraries and hasattr(source, "serialize"):
        try:
            text = source.serialize(format="nt")
        except Exception as error:  # rdflib raises no narrower kind for a malformed IRI
            raise ReadError("the rdflib graph", str(error)) from error
        return [parse_rdf(text, "Turtle", "the rdflib graph", "urn:regr:")]
    if "owlready2" in libraries and hasattr(source, "indirectly_imported_ontologies"):
        documents = []
        for ontology in dict.fromkeys([source, *source.indirectly_imported_ontologies()]):
            stream = BytesIO()
            ontology.save(stream, format="ntriples")
            documents.append(parse_rdf(stream.getvalue().decode(), "Turtle", ontology.name, "urn:regr:"))
        return documents
    kinds = "a path, an rdflib.Graph or an owlready2 ontology"
    raise OntologyError(f"load_ontology takes {kinds}, not {type(source).__name__}.")


def _has_header(document: OntologyDocument) -> bool:
    """Whether a document says that it is an ontology. Only RDF can be anything else."""
    if document.iris or not document.triples:
        return True
    return any(target == OWL + "Ontology" for _, _, target in document.triples)


def _build_graph(title: str, documents: list[OntologyDocument], extra_axioms: Iterable[Axiom]) -> Graph:
    """Merge the documents. All is sorted, so that the graph is the same whatever the order in the files."""
    axioms = set(extra_axioms)
    entities = set()
    labels = defaultdict(set)
    for document in documents:
        axioms.update(document.axioms)
        entities.update(document.entities)
        for iri, label in document.labels:
            labels[iri].add(label)
    for axiom in axioms:  # to be used is to be declared
        entities.update(axiom.entities())
    entities = {entity for entity in entities if not entity.iri.startswith((OWL, "_:"))}

    graph = Graph(name=title)
    graph.names.aliases = read_aliases(documents, {entity.iri for entity in entities})
    for former, successor in graph.names.aliases.successors.items():
        # An OBO term that was merged or replaced has a successor.
        # As a label of the successor, a former id is also kept by the files and scripts written from the graph.
        former_id = obo_id(former)
        if former_id:
            label = data_value(former_id, language=NO_LANGUAGE)
            labels[former].discard(label)
            labels[successor].add(label)
    definitions = read_definitions(documents)
    for iri in sorted({entity.iri for entity in entities if isinstance(entity, Named)}):
        _add_concept(graph, iri, _wording(iri, labels, definitions), relation=False)
    for iri in sorted({entity.iri for entity in entities if isinstance(entity, Role)}):
        if not _restore_structure(graph, iri):
            _add_concept(graph, iri, _wording(iri, labels, definitions), relation=True)
    for entity in entities:
        if isinstance(entity, Individual | DataRole):
            axioms.add(Declaration(entity))
            if labels.get(entity.iri) or entity.iri in definitions:
                graph.names.wordings[entity.iri] = _wording(entity.iri, labels, definitions)
    graph.add(sorted(axioms, key=repr))
    graph.add_shapes(shape for document in documents for shape in document.shapes)
    declare_data_properties(graph)
    return graph


def _wording(iri: str, labels: dict[str, set[Value]], definitions: dict[str, str]) -> Wording:
    """An entity's title is its English or untagged label, or else the end of its IRI."""
    own_labels = labels.get(iri, set())
    title = english_text(own_labels) or local_name(iri)
    texts = sorted({label.text for label in own_labels})
    return Wording(title, tuple(texts), definitions.get(iri, ""))


def _add_concept(graph: Graph, iri: str, wording: Wording, *, relation: bool) -> None:
    """Add a concept that is named after the end of its IRI."""
    title, labels, definition = wording
    Concept(local_name(iri), iri=iri, labels=labels, title=title, definition=definition, relation=relation, graph=graph)


def _restore_structure(graph: Graph, iri: str) -> bool:
    """Declare again the containment or the argument that a graph from Python was saved with, if the IRI is one.

    OWL has no word for `contains` and `has_a`, so they are saved as relations whose IRIs spell them out.
    """
    if not iri.startswith(STRUCTURE):
        return False
    match [unquote(part) for part in iri.removeprefix(STRUCTURE).split("/")]:
        case ["contains", whole, part] if graph.with_iri(whole) and graph.with_iri(part):
            graph[whole].contains(graph[part])
            return True
        case ["argument", number] if number.isdecimal():
            graph.argument(int(number) - 1)
            return True
    return False
