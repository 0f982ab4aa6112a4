"""An `Inspection` as the picture shows it: each source with its verdict, and what contradicts itself.

A *source* is an axiom, a shape's constraint or a constraint that was written in Python. Its *verdict* is a status, such
as "partly enforced", with the reason. *Linked text* has entities' numbers in place of their names.
"""

from collections import defaultdict

from regr.graph import Graph
from regr.graph.axioms import DisjointClasses, Unreadable
from regr.graph.syntax import Holds, Requirement, subtrees
from regr.logic.form import Source
from regr.logic.inspection import Inspection
from regr.logic.ontology.leniency import leniency_note
from regr.report.page import Record
from regr.report.picture.entities import EntityIndex, LinkedText, entity_of


class SourceList:
    """A graph's sources, by number.

    Attributes:
        texts: each source's linked text.
        verdicts: each status and reason that occurs, with the numbers of its sources.
    """

    def __init__(self, graph: Graph, inspection: Inspection, index: EntityIndex) -> None:
        self.texts: list[LinkedText] = []
        self.verdicts = defaultdict[tuple[str, str], list[int]](list)
        self._index = index
        self._ranked_mentions = defaultdict[int, list[tuple[bool, bool, int]]](list)
        for axiom, status, reason in inspection.coverages:
            # An axiom that was set aside is mere text by now, but the stated one still knows its entities.
            shown = inspection.stated_as.get(axiom, axiom) if isinstance(axiom, Unreadable) else axiom
            self._add(shown, status, reason)
        for entry in inspection.shape_coverages:
            self._add(entry.constraint, entry.status, entry.reason)
        for requirement in graph.requirements:
            if requirement.weight is None:
                self._add(requirement, "enforced", "")
            else:
                self._add(requirement, "soft", f"an output may break it, at a cost of {requirement.weight:g} each time")

    def mentioning(self, entity: int) -> list[int]:
        """Return the sources that mention an entity.

        What defines it, and so names it first, comes first. Then comes where it is used, and last what it excludes.
        """
        return [number for _, _, number in sorted(self._ranked_mentions.get(entity, ()))]

    def _add(self, source: Source, status: str, reason: str) -> None:
        text: LinkedText
        if isinstance(source, Requirement):
            text = [str(source)]
            iris = [tree.iri for tree in subtrees(source.statement) if isinstance(tree, Holds)]
            mentioned = self._index.numbers_with_iris(iris)
        else:
            text = self._index.linked(source)
            mentioned = [piece for piece in text if isinstance(piece, int)]

        number = len(self.texts)
        self.texts.append(text)
        self.verdicts[status, reason].append(number)
        is_exclusion = isinstance(source, DisjointClasses)
        for place, entity in enumerate(dict.fromkeys(mentioned)):
            is_mere_use = place > 0
            self._ranked_mentions[entity].append((is_exclusion, is_mere_use, number))


def unsatisfiable_records(inspection: Inspection, index: EntityIndex) -> dict[int, Record]:
    """Return why each unsatisfiable class is so, by its number: a parent, or axioms, or neither if time ran out."""
    records: dict[int, Record] = {}
    for concept, parent, axioms in inspection.unsatisfiable:
        records[index.numbers[entity_of(concept)]] = {
            "parent": None if parent is None else index.numbers[entity_of(parent)],
            "axioms": [index.linked(axiom) for axiom in axioms or ()],
        }
    return records


def overall_record(graph: Graph, inspection: Inspection, index: EntityIndex) -> Record:
    """Return what was found of the ontology as a whole."""
    return {
        "consistent": inspection.taxonomy.is_consistent,
        "undecided": inspection.consistency_undecided,
        "conflict": [index.linked(axiom) for axiom in inspection.conflict],
        "shortfall": inspection.taxonomy.shortfall,
        "followed": index.numbers_of(map(entity_of, graph.followed())),
        "leniency": leniency_note(graph),
    }
