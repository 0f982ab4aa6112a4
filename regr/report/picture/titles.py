"""What the picture calls each entity: a class, a relation, a data property or an individual.

An entity's *title* is its label, or else its name. *Namesakes* are entities with one title and different IRIs, as
dbo:Person and foaf:Person are. "Person is equivalent to Person" would say nothing, so they get longer titles.
"""

from collections import Counter, defaultdict

from regr.graph import Concept
from regr.graph.manchester import quoted
from regr.graph.names import Names, Wording
from regr.rdf.iris import local_name
from regr.report.concepts import title_of
from regr.report.page import Record
from regr.report.picture.entities import EntityIndex


def naming_records(index: EntityIndex, names: Names) -> list[Record]:
    """Return each entity's name, title, labels and definition."""
    called = [(concept.name, _concept_wording(concept)) for concept in index.concepts]
    for entity in index.entities[len(called) :]:
        name = local_name(entity.iri)
        called.append((name, names.wordings.get(entity.iri) or Wording(name)))

    iris_by_title = defaultdict[str, set[str]](set)
    for entity, (_, wording) in zip(index.entities, called, strict=True):
        iris_by_title[wording.title].add(entity.iri)
    prefix_of = {namespace: prefix for prefix, namespace in names.aliases.prefixes.items() if prefix}
    namespaces = Counter(_namespace(entity.iri) for entity in index.entities)
    own_namespace = max(namespaces, key=namespaces.__getitem__, default="")
    prefix_of[own_namespace] = ""

    records = []
    for entity, (name, wording) in zip(index.entities, called, strict=True):
        title = wording.title
        if len(iris_by_title[title]) > 1:
            title = _longer_title(title, name, entity.iri, prefix_of)
        records.append(
            {
                "title": title,
                "name": None if name == title else name,
                "quoted": None if quoted(title) == title else quoted(title),  # as an axiom has it
                "labels": [label for label in wording.labels if label != title],
                "definition": wording.definition,
            }
        )
    return records


def _concept_wording(concept: Concept) -> Wording:
    return Wording(title_of(concept), concept.labels, concept.definition)


def _longer_title(title: str, name: str, iri: str, prefix_of: dict[str, str]) -> str:
    """Tell a namesake apart by its own name, or else by the prefix of its namespace, or else by that namespace."""
    if name != title:
        return f"{title} ({name})"
    namespace = _namespace(iri)
    if namespace not in prefix_of:
        return f"{title} ({namespace.split('://')[-1].rstrip('/#')})"
    prefix = prefix_of[namespace]
    return f"{prefix}:{title}" if prefix else title  # what is the ontology's own needs no prefix


def _namespace(iri: str) -> str:
    return iri.removesuffix(local_name(iri))
