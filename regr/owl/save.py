"""From a graph to an OWL file."""

import re
import warnings
from collections import defaultdict
from os import PathLike
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

from pyoxigraph import RdfFormat, parse, serialize

from regr.errors import OntologyError
from regr.graph import Concept, Graph
from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph.axioms import Axiom
from regr.graph.expressions import OWL, RDF, RDFS, XSD, Value, local_name
from regr.graph.functional import declare, ontology_text, write
from regr.graph.graph import STRUCTURE
from regr.graph.swrl import SWRL
from regr.owl.attributes import attributes
from regr.owl.document import NO_LANGUAGE
from regr.owl.rdf_sorts import is_standard_datatype
from regr.owl.rdf_writer import TripleWriter
from regr.owl.tokens import literal

_RDF_FORMATS = {
    **dict.fromkeys((".owl", ".rdf", ".xml"), RdfFormat.RDF_XML),
    ".ttl": RdfFormat.TURTLE,
    ".nt": RdfFormat.N_TRIPLES,
    ".jsonld": RdfFormat.JSON_LD,
}
_PREFIXES = {"owl": OWL, "rdf": RDF, "rdfs": RDFS, "xsd": XSD, "swrl": SWRL}
_LABEL, _COMMENT = RDFS + "label", RDFS + "comment"


class NotSavedWarning(UserWarning):
    """A graph has something that OWL cannot say. The file has it as a comment."""


def save_ontology(graph: Graph, path: str | PathLike[str]) -> None:
    """Write a graph as one OWL file, with all that it imported.

    The extension picks the syntax: .owl, .rdf or .xml for RDF/XML, .ttl, .nt, .jsonld, or .ofn for functional syntax.
    """
    file = Path(path)
    suffix = file.suffix.lower()
    if suffix not in (*_RDF_FORMATS, ".ofn"):
        raise OntologyError(f"Cannot tell a syntax from {file.name}. End it in {', '.join(_RDF_FORMATS)} or .ofn.")
    stated = [*graph.axioms, *_data_properties(graph)]
    axioms = [axiom for axiom in stated if not isinstance(axiom, ax.Unreadable)]
    unsaid = [str(axiom) for axiom in stated if isinstance(axiom, ax.Unreadable)]
    unsaid += [*map(str, graph.requirements), *(f"{relation.name} is closed" for relation in graph.closed)]
    concepts = [*graph.concepts, *graph.relations, *graph.structure]
    used = {term for axiom in axioms for term in axiom.entities() if isinstance(term, ex.DataRole | ex.Datatype)}
    entities = [*map(entity_of, concepts), *sorted((e for e in used if not is_standard_datatype(e.iri)), key=repr)]
    labels = [(concept.iri, label) for concept in concepts for label in _labels(concept)]
    comments = [Value(f"Not expressible in OWL: {text}") for text in unsaid]
    iri = graph.ontology.iri or f"urn:regr:ontology:{quote(file.stem, safe='')}"

    if suffix == ".ofn":
        lines = [write(axiom) for axiom in axioms if isinstance(axiom, ax.MissingImport)]  # the grammar has them first
        lines += [f"Annotation({write((_COMMENT, comment))})" for comment in comments]
        lines += map(declare, entities)
        lines += (f"AnnotationAssertion({write((_LABEL, *label))})" for label in labels)
        lines += (write(axiom) for axiom in axioms if not isinstance(axiom, ax.MissingImport))
        data = ontology_text(dict.fromkeys(lines), iri).encode()
    else:
        writer = TripleWriter(iri)
        for entity in entities:
            writer.declare(entity)
        for subject, verb, text in [*((iri, _COMMENT, c) for c in comments), *((s, _LABEL, t) for s, t in labels)]:
            writer.say(subject, verb, text)
        for axiom in axioms:
            writer.add(axiom)
        triples = parse(writer.text(), RdfFormat.N_TRIPLES, lenient=True)
        data = serialize(triples, format=_RDF_FORMATS[suffix], prefixes=_PREFIXES) or b""
        if _RDF_FORMATS[suffix] == RdfFormat.RDF_XML and re.search(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]", data):
            raise OntologyError(f"Cannot write {file.name}: a text has a control character that XML lacks. Use .ttl.")
    write_whole(file, data)
    if unsaid:
        message = f"OWL cannot say these, so {file.name} has them as comments only: {'; '.join(unsaid[:10])}"
        warnings.warn(message + (f"; and {len(unsaid) - 10} more." if unsaid[10:] else "."), NotSavedWarning, 2)


def entity_of(concept: Concept) -> ex.Named | ex.Role:
    return ex.Role(concept.iri) if concept.is_relation else ex.Named(concept.iri)


def write_whole(file: Path, data: bytes) -> None:
    """Replace a file in one step, so that a failure leaves the old one."""
    draft = file.with_name(f".{uuid4().hex}.part")
    try:
        draft.write_bytes(data)
        draft.replace(file)
    except OSError as error:
        raise OntologyError(f"Cannot write {file}: {(error.strerror or str(error)).lower()}.") from error
    finally:
        draft.unlink(missing_ok=True)


def _labels(concept: Concept) -> list[Value]:
    """A name or a title that the IRI does not give becomes a label. Only the title goes without a language."""
    implied = concept.name if concept.iri.startswith(STRUCTURE) else local_name(concept.iri)
    texts = dict.fromkeys([*concept.labels, *(text for text in (concept.name, concept.title) if text != implied)])
    return [literal(text, language="" if text == concept.title else NO_LANGUAGE) for text in texts]


def _data_properties(graph: Graph) -> list[Axiom]:
    """Say the properties that were declared on classes in Python as data properties."""
    known = {(owner, local_name(iri)) for iri, owners in attributes(graph).items() for owner in owners}
    owners = defaultdict(list)
    for concept in graph.concepts:
        for name in concept.properties:
            if (concept.iri, name) not in known:
                owners[f"urn:regr:property#{quote(name, safe='')}"].append(ex.Named(concept.iri))
    return [ax.Domain(ex.DataRole(iri), ex.Or(tuple(of)) if of[1:] else of[0]) for iri, of in owners.items()]
