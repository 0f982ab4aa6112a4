"""Everything that is worked out about a set of axioms, in the order in which it is."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.axioms import Axiom, Header
from regr.logic.ontology import external
from regr.logic.ontology.crowding import share_witnesses
from regr.logic.ontology.datatypes import relate_data
from regr.logic.ontology.normal import TOP, NormalForm
from regr.logic.ontology.normalise import Normaliser
from regr.logic.ontology.paths import follow_paths
from regr.logic.ontology.propagation import Propagator
from regr.logic.ontology.roles import Roles
from regr.logic.ontology.rules import RowRule, row_rules
from regr.logic.ontology.witnesses import WitnessSearch

_UNIVERSAL_ROLES = {ex.Role(ex.TOP_ROLES[0]), ~ex.Role(ex.TOP_ROLES[0]), ex.DataRole(ex.TOP_ROLES[1])}


class Reasoning:
    """Axioms in normal form, with what they entail added.

    A full reasoner runs only if the axioms have something that the search for witnesses does not cover.

    Args:
        by_cases: whether superclasses that take reasoning by cases are wanted too. The decoder finds those itself.

    Attributes:
        axioms: those that are compiled.
        shortfall: why an entailed superclass may be missing, if one may.
    """

    def __init__(self, axioms: Sequence[Axiom], header: Header, *, by_cases: bool = False) -> None:
        self.shortfall = ""
        self._refuted = False
        self._normalise(axioms)
        with ExitStack() as running:
            is_needed = header.reasoner == "hermit" or not self._is_covered(len(axioms), by_cases)
            job = running.enter_context(external.start(header, axioms)) if header.reasoner and is_needed else None
            self.search.run(self.form.demands)
            if not is_needed and (self.search.unfinished or self._enumerates or not self._cases_are_covered(by_cases)):
                is_needed = True
                job = running.enter_context(external.start(header, axioms)) if header.reasoner else None
            if job:
                self._adopt(job.findings())
            elif is_needed:
                self.shortfall = "no reasoner was run"

    @cached_property
    def is_consistent(self) -> bool:
        cases = [(TOP,), *((TOP, atom) for atom in self.form.individuals())]
        return not self._refuted and all(self.propagator.is_possible(*atoms) for atoms in cases)

    def is_satisfiable(self, *classes: str) -> bool:
        atoms = (self.form.atoms.get(ex.Named(iri), TOP) for iri in classes)
        return self.is_consistent and self.propagator.is_possible(TOP, *atoms)

    def superclasses(self, iri: str) -> set[str]:
        """Return the IRIs of the classes that a satisfiable class is a kind of."""
        state = self.propagator.closure(TOP, self.form.atoms.get(ex.Named(iri), TOP))
        terms = (self.form.terms[atom] for atom in (state.atoms if state else ()))
        return {term.iri for term in terms if isinstance(term, ex.Named)} - {iri, ex.THING.iri}

    def obstacle(self, atom: int) -> str:
        """Return why a demand may have a consequence that was not found, or nothing if all were."""
        demand, roles = self.form.demands[atom], self.form.roles
        if roles.is_data(demand.role):
            return "it is a data value"
        if demand.filler in self._individuals or not self._individuals.isdisjoint(self.search.reach.get(atom, ())):
            return "it may be a named individual"
        if not self._limited.isdisjoint(roles.above(demand.role)):
            return "its property has a maximum cardinality or is functional"
        if any(loop.required for loop in self.form.loops):
            return "the ontology has reflexive properties or Self"
        return "there were too many combinations to try" if atom in self.search.unfinished or not self._paths else ""

    def _normalise(self, axioms: Sequence[Axiom]) -> None:
        self.axioms = [axiom for axiom in axioms if not uses_universal_role(axiom)]
        self.form = form = NormalForm(Roles(self.axioms))
        self.normaliser = Normaliser(form)
        self.rules: list[RowRule] = []
        for axiom in self.axioms:
            if isinstance(axiom, swrl.Rule | ax.HasKey):
                self.rules += row_rules(axiom, self.normaliser)
            else:
                self.normaliser.add(axiom)
        relate_data(form)
        self._paths = follow_paths(form)
        self._follow_loops()
        self.propagator = Propagator(form)
        self.crowds = share_witnesses(form, self.propagator)
        self.search = WitnessSearch(form, self.propagator)
        self._individuals = set(form.individuals())
        self._limited = {role for limit in form.limits for role in (limit.role, limit.role ^ 1)}

    def _follow_loops(self) -> None:
        """What leads to itself is its own filler."""
        form = self.form
        for atom, role, required, _ in form.loops:
            if required:
                along = form.roles.above(role) | form.roles.above(role ^ 1)
                facts: list[tuple[tuple[int, ...], tuple[int, ...]]] = []
                facts += [
                    ((atom,), (other.atom,)) for other in form.loops if other.role in along and other.atom != atom
                ]
                facts += [((atom, u.guard), (u.target,)) for u in form.universals if u.role in along]
                facts += [((atom,), ())] if form.roles.is_empty(role, loop=True) else []
                form.implications += [
                    form.entailed(dict.fromkeys(body), head) for body, head in facts if not set(body) & set(head)
                ]

    def _is_covered(self, stated: int, by_cases: bool) -> bool:
        has_obstacle = any(map(self.obstacle, self.form.demands)) or any(loop.required for loop in self.form.loops)
        return (
            len(self.axioms) == stated and not (has_obstacle or self._enumerates) and self._cases_are_covered(by_cases)
        )

    def _cases_are_covered(self, by_cases: bool) -> bool:
        return self.propagator.is_horn or not by_cases

    @property
    def _enumerates(self) -> bool:
        """Whether something can turn out to be a named individual, which then passes on what is known of it."""
        heads = [atom for implication in self.form.implications for atom in implication.head]
        return not self._individuals.isdisjoint(heads + [universal.target for universal in self.form.universals])

    def _adopt(self, findings: external.Findings) -> None:
        self._refuted, self.shortfall = findings.inconsistent, findings.shortfall
        form, changed = self.form, set()
        closures = {child: self.propagator.closure(TOP, form.atom(ex.Named(child))) for child, _ in findings.links}
        for child, parent in findings.links:
            known, atom = closures[child], form.atom(ex.Named(child))
            head = () if parent == ex.NOTHING.iri else (form.atom(ex.Named(parent)),)
            if known and known.atoms.isdisjoint(head) and child != ex.NOTHING.iri:
                form.implications.append(form.entailed([atom], head))
                self.propagator.add((atom,), head)
                changed.add(atom)
        if changed:
            self.search.run(atom for atom, reach in self.search.reach.items() if not changed.isdisjoint(reach))


def uses_universal_role(axiom: Axiom) -> bool:
    """Whether an axiom needs owl:topObjectProperty to link everything. Being its subproperty needs nothing."""
    match axiom:
        case ax.SubClassOf(ex.Named(), ex.Named()):
            return False
        case ax.SubPropertyOf(child):
            return child in _UNIVERSAL_ROLES
    return any(isinstance(term, ex.AnyRole) and term.iri in ex.TOP_ROLES for term in axiom.walk())
