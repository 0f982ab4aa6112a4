"""The true-path rule: what is annotated with a part is annotated with the whole.

A protein with the Gene Ontology's term "nucleolus" is no nucleolus: it is found in one. Such a row is *annotated* with
its terms, and is no *instance* of them. Since every nucleolus is part of a nucleus, the protein has that term too. To
*follow* a relation is to read each "C SubClassOf relation some D" so: whatever has the term C has the term D.

OBO is the family of biomedical ontologies whose IRIs share one namespace. An axiom that would be false of annotated
rows is set aside as `Unreadable`, so that reports can still name it.
"""

from collections.abc import Collection, Iterator, Sequence

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph.aliases import OBO
from regr.graph.axioms import Axiom
from regr.graph.manchester import Label, render

_GENE_ONTOLOGY = OBO + "GO_"
_PART_OF = (OBO + "BFO_0000050", OBO + "OBO_REL_part_of")
_NO_INSTANCES = "rows are annotated with the terms, and are no instances of them (see --follow)"


def is_part_of(iri: str) -> bool:
    """Whether a relation is OBO's `part_of`, by its standard IRI or by that of an OBO file's own."""
    return iri in _PART_OF or (iri.startswith(OBO) and iri.endswith("#part_of"))


def is_for_annotation(classes: Sequence[str], axioms: Sequence[Axiom]) -> bool:
    """Whether an ontology's users annotate things with its terms.

    Those of the Gene Ontology do. So do those of another OBO ontology that only orders its terms. One that makes
    classes disjoint, or has individuals, speaks of instances: there an exon is part of a transcript, and is none.
    """
    if 2 * sum(iri.startswith(_GENE_ONTOLOGY) for iri in classes) > len(classes):
        return True
    speaks_of_instances = (ax.DisjointClasses, ax.DisjointUnion, ax.ClassAssertion, ax.PropertyAssertion)
    if any(isinstance(axiom, speaks_of_instances) for axiom in axioms):
        return False
    return 2 * sum(iri.startswith(OBO) for iri in classes) > len(classes)


def as_annotations(axioms: Sequence[Axiom], followed: Collection[str], label: Label) -> list[Axiom]:
    """Return what the axioms say of things that are annotated with their terms.

    Args:
        axioms: an ontology's own.
        followed: the IRIs of the relations to follow. Their subrelations are followed too.
        label: gives the text of an IRI, for the axioms that are set aside.
    """
    return [reading for reading, _ in annotation_readings(axioms, followed, label)]


def annotation_readings(
    axioms: Sequence[Axiom], followed: Collection[str], label: Label
) -> Iterator[tuple[Axiom, Axiom]]:
    """Yield each axiom of `as_annotations`, with the stated axiom that it is a reading of."""
    relations = _with_subrelations(followed, axioms)
    for axiom in axioms:
        if _is_between_names(axiom):  # nearly all are
            yield axiom, axiom
            continue
        steps = list(_steps_upward(axiom, relations))
        for step in steps:
            yield step, axiom
        if not _holds_only_of_instances(axiom):
            yield axiom, axiom
        elif not (steps and isinstance(axiom, ax.SubClassOf)):
            yield ax.Unreadable(render(axiom, label), _NO_INSTANCES), axiom


def _with_subrelations(relations: Collection[str], axioms: Sequence[Axiom]) -> set[ex.Role]:
    """Return these relations, with all that are stated to imply them, directly or not."""
    inclusions = [axiom.parts for axiom in axioms if isinstance(axiom, ax.SubPropertyOf)]
    found = set(map(ex.Role, relations))
    while further := {child for child, parent in inclusions if parent in found} - found:
        found |= further
    return found


def _is_between_names(axiom: Axiom) -> bool:
    return isinstance(axiom, ax.SubClassOf) and type(axiom.child) is ex.Named and type(axiom.parent) is ex.Named


def _steps_upward(axiom: Axiom, relations: set[ex.Role]) -> Iterator[Axiom]:
    """Yield an inclusion for each named parent and each whole that an axiom gives a named class."""
    for term, description in _descriptions(axiom):
        conjuncts = description.members if isinstance(description, ex.And) else (description,)
        for conjunct in conjuncts:
            match conjunct:
                case ex.Named() if conjunct is not description:
                    yield ax.SubClassOf(term, conjunct)
                case ex.Some(ex.Role() as role, ex.Named() as whole) if role in relations:
                    yield ax.TruePath(term, whole, role)


def _descriptions(axiom: Axiom) -> Iterator[tuple[ex.Named, ex.Expression]]:
    """Yield each named class with each expression that the axiom says it is."""
    match axiom:
        case ax.SubClassOf(ex.Named() as term, description):
            yield term, description
        case ax.EquivalentClasses(members):
            for member in members:
                if isinstance(member, ex.Named):
                    yield from ((member, other) for other in members if other is not member)


def _holds_only_of_instances(axiom: Axiom) -> bool:
    """Whether an axiom on OBO terms would be false of what is annotated with them.

    A protein regulates no process just because its process does. And it has both a function and a location, although
    the Gene Ontology makes those disjoint.
    """
    if not isinstance(axiom, ax.SubClassOf | ax.EquivalentClasses | ax.DisjointClasses):
        return False
    entities = axiom.entities()
    if isinstance(axiom, ax.DisjointClasses):
        return all(entity.iri.startswith(_GENE_ONTOLOGY) for entity in entities)
    has_relation = any(isinstance(entity, ex.Role) for entity in entities)
    return has_relation and all(entity.iri.startswith(OBO) for entity in entities)
