"""A graph as graph.js draws it."""

from collections import defaultdict
from collections.abc import Iterator

from regr.graph import Concept, Graph
from regr.graph.axioms import DisjointClasses, DisjointProperties, DisjointUnion
from regr.graph.expressions import Named, Role
from regr.graph.syntax import Holds, Requirement, subtrees
from regr.logic.form import Source, source_text
from regr.report.page import Record

MOST_COLOURS = 20  # with more predicted concepts, colours would tell nothing apart
MOST_RIVALS = 3


def drawn_concepts(graph: Graph) -> dict[Concept, int]:
    return {concept: number for number, concept in enumerate([*graph.concepts, *graph.relations])}


def tones(graph: Graph) -> dict[Concept, int]:
    """Number the colours of the concepts that have a label."""
    labelled = [concept for concept in drawn_concepts(graph) if concept.properties.get("label")]
    return {concept: place if len(labelled) <= MOST_COLOURS else 0 for place, concept in enumerate(labelled)}


def title_of(concept: Concept) -> str:
    return concept.graph.names.shown(concept.iri) or concept.name


def graph_record(graph: Graph) -> Record:
    numbers, colours = drawn_concepts(graph), tones(graph)
    sources: list[Source] = [*graph.axioms, *graph.requirements]
    mentions = defaultdict[str, list[tuple[bool, bool, int]]](list)
    for place, source in enumerate(sources):
        for turn, iri in enumerate(dict.fromkeys(_mentioned(source))):
            # What defines a concept comes first, then where it is used, and last what it excludes.
            mentions[iri].append((isinstance(source, DisjointClasses), turn > 0, place))
    parts = defaultdict[Concept, list[int]](list)
    for whole, part in graph.containment:
        parts[whole].append(numbers[part])
    exclusive, rivals = _disjointness(graph, sources)

    def record(concept: Concept) -> Record:
        lineage = [concept, *concept.ancestors] if graph.has_arguments else [concept]
        return {
            "name": title_of(concept),
            "iri": concept.iri,
            "labels": concept.labels,
            "relation": concept.is_relation,
            "tuples": concept.is_relation or any(kin.arguments for kin in lineage),
            "predicted": concept in colours,
            "tone": colours.get(concept, len(colours) + numbers[concept]),
            "parents": [numbers[parent] for parent in concept.parents],
            "arguments": [None if end is None else numbers[end] for end in _ends(concept)],
            "parts": parts[concept],
            "exclusive": concept in exclusive,
            "rivals": [numbers[rival] for rival in rivals[concept]] if len(rivals[concept]) <= MOST_RIVALS else [],
            "sensors": list(_sensors(concept)),
            "axioms": [place for *_, place in sorted(mentions[concept.iri])],
        }

    return {"concepts": list(map(record, numbers)), "axioms": [source_text(source, graph.names) for source in sources]}


def _mentioned(source: Source) -> list[str]:
    if isinstance(source, Requirement):
        return [tree.iri for tree in subtrees(source.statement) if isinstance(tree, Holds)]
    return [entity.iri for entity in source.entities()]


def _ends(concept: Concept) -> list[Concept | None]:
    """An ontology may give a relation only a domain, or only a range."""
    ends = concept.arguments
    return [ends.get("domain"), ends.get("range")] if concept.is_relation and len(ends) == 1 else [*ends.values()]


def _disjointness(graph: Graph, sources: list[Source]) -> tuple[set[Concept], dict[Concept, list[Concept]]]:
    """Return the concepts whose kinds all exclude each other, and what else each concept is stated to exclude."""
    groups = defaultdict[Concept, list[set[Concept]]](list)
    for source in sources:
        if isinstance(source, DisjointClasses | DisjointProperties | DisjointUnion):
            named = (member for member in source.members if isinstance(member, Named | Role))
            group = {concept for member in named for concept in graph.with_iri(member.iri)}
            for concept in group:
                groups[concept].append(group)
    children = defaultdict[Concept, set[Concept]](set)
    for concept in drawn_concepts(graph):
        for parent in concept.parents:
            children[parent].add(concept)

    def excludes_all(concept: Concept, others: set[Concept]) -> bool:
        own = groups.get(concept, [])
        return others <= (own[0] if len(own) == 1 else set().union(*own))

    exclusive = {top for top, kinds in children.items() if kinds and all(excludes_all(k, kinds) for k in kinds)}
    rivals = defaultdict[Concept, list[Concept]](list)
    for concept, own in groups.items():
        if not exclusive.intersection(concept.parents) and max(map(len, own)) <= MOST_RIVALS + 1:
            rivals[concept] = sorted(set().union(*own) - {concept}, key=lambda rival: rival.name)
    return {top for top in exclusive if len(children[top]) > 1}, rivals


def _sensors(concept: Concept) -> Iterator[tuple[str, str, str, list[str]]]:
    for name, assigned in concept.properties.items():
        for sensor in assigned:
            from regr.sensor.base import Learner  # it needs torch, which a graph without sensors must not load

            role = "learner" if isinstance(sensor, Learner) else "sensor"
            yield name, type(sensor).__name__, role, list(map(repr, sensor.inputs))
