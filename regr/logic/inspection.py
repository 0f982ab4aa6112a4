"""What regr makes of an ontology: how far each axiom is enforced, and which classes can never hold.

`regr inspect` prints these findings, and the report's graph draws them. A class is *unsatisfiable* if nothing can be
one. An axiom's *coverage* is how far it is enforced, with the reason if it is not in full.
"""

from time import monotonic
from typing import NamedTuple

from regr.graph import Concept, Graph
from regr.graph.axioms import Axiom, MissingImport, Unreadable
from regr.graph.true_path import annotation_readings
from regr.logic.ontology import Taxonomy
from regr.logic.ontology.coverage import coverage
from regr.logic.shapes import shape_coverage


class UnsatisfiableClass(NamedTuple):
    """A class that nothing can be, and the reason. It has neither kind of reason if time ran out.

    Attributes:
        parent: an unsatisfiable class that it is a kind of.
        axioms: where it has no such parent, some that leave it empty.
    """

    concept: Concept
    parent: Concept | None = None
    axioms: list[Axiom] | None = None


class Inspection:
    """The findings on a graph.

    Args:
        graph: an ontology, or a graph declared in Python.
        names: if there are any, only what bears on these concepts is inspected.
        time_limit: the seconds for the reasoner, and again for finding reasons. By default, the ontology's.

    Attributes:
        axioms: the stated axioms that were inspected.
        coverages: of those axioms as they bind rows, which differs where a relation such as `part_of` is followed.
        stated_as: for each axiom in `coverages` that is only a reading of a stated one, that stated one.
        shape_coverages: of each constraint of each shape.
        conflict: in an inconsistent ontology, axioms that cannot all hold, if some were found in time.
        consistency_undecided: no contradiction was found, but the reasoner could not rule one out.
        unsatisfiable: the classes that can never hold. In an inconsistent ontology, `conflict` speaks for all of them.
    """

    def __init__(self, graph: Graph, names: list[str] | None = None, time_limit: float | None = None) -> None:
        self.taxonomy = Taxonomy(graph, names or None, time_limit=time_limit)
        # What was not read may bear on anything.
        unread = [axiom for axiom in graph.axioms if isinstance(axiom, MissingImport | Unreadable)]
        self.axioms = list(dict.fromkeys([*self.taxonomy.axioms, *unread]))

        readings = _row_readings(graph, self.axioms)
        self.coverages = coverage(list(readings), self.taxonomy.reasoning)
        self.stated_as = {reading: stated for reading, stated in readings.items() if reading is not stated}
        self.shape_coverages = shape_coverage(graph.snapshot()) if graph.shapes else []

        is_consistent = self.taxonomy.is_consistent
        self.conflict = self.taxonomy.why_inconsistent()
        self.consistency_undecided = is_consistent and self.taxonomy.reasoning.consistency_undecided
        seconds = time_limit or graph.ontology.time_limit
        self.unsatisfiable = _unsatisfiable_classes(self.taxonomy, seconds) if is_consistent else []

    def inferred_superclasses(self, concept: Concept) -> list[Concept]:
        """Return the classes that a class is entailed to be a kind of, though no chain of stated parents says so."""
        stated = set(concept.ancestors)
        return [parent for parent in self.taxonomy.superclasses(concept) if parent not in stated]


def _row_readings(graph: Graph, axioms: list[Axiom]) -> dict[Axiom, Axiom]:
    """Return the axioms as they bind rows, each with the stated axiom that it comes from."""
    followed = [relation.iri for relation in graph.followed()]
    if not followed:
        return {axiom: axiom for axiom in axioms}
    return dict(annotation_readings(axioms, followed, graph.names.shown))


def _unsatisfiable_classes(taxonomy: Taxonomy, seconds: float) -> list[UnsatisfiableClass]:
    """One mistake often empties a whole branch. Only the top of the branch gets a search for its reason."""
    unsatisfiable = dict.fromkeys(taxonomy.unsatisfiable)
    deadline = monotonic() + seconds
    found = []
    for concept in unsatisfiable:
        # An equivalent class is no reason, or each of the two would be blamed on the other.
        empty_parents = [
            parent for parent in concept.parents if parent in unsatisfiable and concept not in parent.ancestors
        ]
        seconds_left = deadline - monotonic()
        if empty_parents:
            found.append(UnsatisfiableClass(concept, parent=empty_parents[0]))
        elif seconds_left > 0:
            found.append(UnsatisfiableClass(concept, axioms=taxonomy.why_unsatisfiable(concept, seconds_left)))
        else:
            found.append(UnsatisfiableClass(concept))
    return found
