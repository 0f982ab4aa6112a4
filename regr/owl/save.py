"""From a graph to an OWL file."""

import warnings
from collections import defaultdict
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from regr.errors import InputError, OntologyError, first_few
from regr.graph import Concept, Graph
from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph.axioms import Axiom
from regr.graph.expressions import Value
from regr.graph.functional import declare, ontology_text, write
from regr.graph.names import STRUCTURE
from regr.graph.shapes import ShapeNode
from regr.owl.attributes import data_property_owners
from regr.owl.definitions import DEFINITION
from regr.owl.document import NO_LANGUAGE, data_value
from regr.owl.rdf_sorts import is_standard_datatype
from regr.owl.rdf_writer import TripleWriter
from regr.rdf.iris import local_name
from regr.rdf.namespaces import OWL, RDF_TYPE, RDFS, SHACL, STANDARD_PREFIXES, SWRL
from regr.rdf.writing import ALL_FORMATS, write_triples
from regr.storage.files import OutputError, replacing

_LABEL = RDFS + "label"
_COMMENT = RDFS + "comment"
_MAX_LISTED = 10  # in the warning


class NotSavedWarning(UserWarning):
    """A graph has something that OWL cannot say. The file has it as a comment."""


class _OwlContents(NamedTuple):
    """What the file will say, in any syntax.

    Attributes:
        annotations: the labels and definitions, each as the term's IRI, the annotation property and the text.
        inexpressible: the text of each constraint that OWL cannot say.
    """

    iri: str
    entities: list[ex.Entity]
    annotations: list[tuple[str, str, Value]]
    axioms: list[Axiom]
    shapes: list[ShapeNode]
    inexpressible: list[str]

    @property
    def has_definitions(self) -> bool:
        """Their annotation property is not one of OWL's own, so a file that uses it must declare it."""
        return any(annotation == DEFINITION for _, annotation, _ in self.annotations)

    @property
    def comments(self) -> list[Value]:
        return [Value(f"Not expressible in OWL: {text}") for text in self.inexpressible]


def save_ontology(graph: Graph, path: str | PathLike[str]) -> None:
    """Write a graph as one OWL file, with all that it imported. A failure leaves the old file as it was.

    A constraint that OWL cannot say becomes a comment, with a `NotSavedWarning`.

    Args:
        graph: an ontology from `load_ontology`, or a graph declared in Python.
        path: its extension picks the syntax: .owl, .rdf or .xml for RDF/XML, .ttl, .nt, .jsonld, or .ofn for
            functional syntax.

    Raises:
        OntologyError: if the extension is none of those, or the file cannot be written.
    """
    file = Path(path)
    suffix = file.suffix.lower()
    if suffix not in (*ALL_FORMATS, ".ofn"):
        raise OntologyError(f"Cannot tell a syntax from {file.name}. End it in {', '.join(ALL_FORMATS)} or .ofn.")
    if suffix == ".ofn" and graph.shapes:
        raise OntologyError(f"Functional syntax cannot hold the SHACL shapes of {graph.name}. Save it as .ttl or .owl.")
    contents = _contents(graph, default_iri=f"urn:regr:ontology:{quote(file.stem, safe='')}")
    try:
        data = _functional_syntax(contents) if suffix == ".ofn" else _rdf(contents, suffix)
    except InputError as error:
        raise OntologyError(f"Cannot write {file.name}: {error}") from None
    try:
        with replacing(file) as draft:
            draft.write_bytes(data)
    except (InputError, OutputError) as error:
        raise OntologyError(str(error)) from error
    if contents.inexpressible:
        listed = first_few(contents.inexpressible, _MAX_LISTED)
        message = f"OWL cannot say these, so {file.name} has them as comments only: {'; '.join(listed)}."
        warnings.warn(message, NotSavedWarning, 2)


def entity_of(concept: Concept) -> ex.Named | ex.Role:
    """Return the OWL class or object property that a concept is."""
    return ex.Role(concept.iri) if concept.is_relation else ex.Named(concept.iri)


def _contents(graph: Graph, default_iri: str) -> _OwlContents:
    """Gather what a graph says, and set apart what OWL cannot: Python's constraints and closed relations."""
    stated = [*graph.axioms, *_data_properties(graph)]
    axioms: list[Axiom] = [axiom for axiom in stated if not isinstance(axiom, ax.Unreadable)]
    inexpressible = [str(axiom) for axiom in stated if isinstance(axiom, ax.Unreadable)]
    inexpressible += [str(requirement) for requirement in graph.requirements]
    inexpressible += [f"{relation.name} is closed" for relation in graph.closed]

    concepts = [*graph.concepts, *graph.relations, *graph.structure]
    annotations = [(concept.iri, _LABEL, label) for concept in concepts for label in _labels(concept)]
    annotations += [(concept.iri, DEFINITION, Value(concept.definition)) for concept in concepts if concept.definition]
    used = {entity for axiom in axioms for entity in axiom.entities()}
    data_entities = [
        entity
        for entity in used
        if isinstance(entity, ex.DataRole | ex.Datatype) and not is_standard_datatype(entity.iri)
    ]
    entities: list[ex.Entity] = [*map(entity_of, concepts), *sorted(data_entities, key=repr)]
    return _OwlContents(graph.ontology.iri or default_iri, entities, annotations, axioms, graph.shapes, inexpressible)


def _functional_syntax(contents: _OwlContents) -> bytes:
    # The grammar has the imports first, then the annotations of the ontology, and then the axioms.
    lines = [write(axiom) for axiom in contents.axioms if isinstance(axiom, ax.MissingImport)]
    lines += [f"Annotation({write((_COMMENT, comment))})" for comment in contents.comments]
    lines += [declare(entity) for entity in contents.entities]
    if contents.has_definitions:
        lines.append(f"Declaration(AnnotationProperty(<{DEFINITION}>))")
    for iri, annotation, text in contents.annotations:
        lines.append(f"AnnotationAssertion({write((annotation, iri, text))})")
    lines += [write(axiom) for axiom in contents.axioms if not isinstance(axiom, ax.MissingImport)]
    return ontology_text(dict.fromkeys(lines), contents.iri).encode()


def _rdf(contents: _OwlContents, suffix: str) -> bytes:
    writer = TripleWriter(contents.iri)
    for entity in contents.entities:
        writer.declare(entity)
    for comment in contents.comments:
        writer.add_triple(contents.iri, _COMMENT, comment)
    if contents.has_definitions:
        writer.add_triple(DEFINITION, RDF_TYPE, OWL + "AnnotationProperty")
    for iri, annotation, text in contents.annotations:
        writer.add_triple(iri, annotation, text)
    for axiom in contents.axioms:
        writer.add_axiom(axiom)
    prefixes = {**STANDARD_PREFIXES, "swrl": SWRL}
    for shape in contents.shapes:
        writer.add_shape(shape)
        prefixes["sh"] = SHACL
    stream = BytesIO()
    write_triples(stream, writer.triples(), suffix, prefixes)
    return stream.getvalue()


def _labels(concept: Concept) -> list[Value]:
    """A name or a title that the IRI does not give becomes a label. Only the title goes without a language."""
    implied_name = concept.name if concept.iri.startswith(STRUCTURE) else local_name(concept.iri)
    texts = list(concept.labels)
    texts += [text for text in (concept.name, concept.title) if text != implied_name]
    return [data_value(text, language="" if text == concept.title else NO_LANGUAGE) for text in dict.fromkeys(texts)]


def _data_properties(graph: Graph) -> list[Axiom]:
    """Say each property that was declared on classes in Python as a data property, with those as its domain."""
    from_ontology = {
        (owner, local_name(iri)) for iri, owners in data_property_owners(graph).items() for owner in owners
    }
    classes_by_name = defaultdict(list)
    for concept in graph.concepts:
        for name in concept.properties:
            if (concept.iri, name) not in from_ontology:
                classes_by_name[name].append(ex.Named(concept.iri))
    domains: list[Axiom] = []
    for name, classes in classes_by_name.items():
        role = ex.DataRole(f"urn:regr:property#{quote(name, safe='')}")
        domain = classes[0] if len(classes) == 1 else ex.Or(tuple(classes))
        domains.append(ax.Domain(role, domain))
    return domains
