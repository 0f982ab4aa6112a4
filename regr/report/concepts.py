"""What the records of a graph and of its samples share: each concept's number, colour and title."""

from regr.graph import Concept, Graph

MOST_COLOURS = 20  # with more predicted concepts, colours would tell nothing apart


def concept_numbers(graph: Graph) -> dict[Concept, int]:
    """Number the concepts that are drawn: the classes, then the relations."""
    return {concept: number for number, concept in enumerate([*graph.concepts, *graph.relations])}


def colour_numbers(graph: Graph) -> dict[Concept, int]:
    """Number the colours of the concepts that have a label to predict."""
    labelled = [concept for concept in concept_numbers(graph) if concept.properties.get("label")]
    if len(labelled) > MOST_COLOURS:
        return dict.fromkeys(labelled, 0)
    return {concept: number for number, concept in enumerate(labelled)}


def title_of(concept: Concept) -> str:
    return concept.graph.names.shown(concept.iri) or concept.name
