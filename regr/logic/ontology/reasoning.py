"""Everything that is worked out about a set of axioms, in the order in which it is."""

from collections.abc import Sequence
from contextlib import ExitStack

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.axioms import Axiom, Header
from regr.logic.ontology import external
from regr.logic.ontology.crowding import share_witnesses, tell_individuals_apart
from regr.logic.ontology.datatypes import relate_data
from regr.logic.ontology.normal import TOP, NormalForm
from regr.logic.ontology.normalise import Normaliser
from regr.logic.ontology.paths import follow_loops, follow_paths
from regr.logic.ontology.propagation import Propagator
from regr.logic.ontology.roles import Roles
from regr.logic.ontology.rules import RowRule, row_rules
from regr.logic.ontology.witnesses import WitnessSearch


class Reasoning:
    """Axioms in normal form, with what they entail added.

    A full reasoner runs only if the axioms have something that the search for witnesses does not cover. It then
    works beside that search, in a process of its own.

    Attributes:
        axioms: those that are compiled.
        is_consistent: False if the axioms were proved to contradict each other.
        shortfall: why an entailed superclass may be missing, if one may.
        was_classified: whether a full reasoner was asked.
    """

    def __init__(self, axioms: Sequence[Axiom], header: Header) -> None:
        self._normalise(axioms)
        self.shortfall, self.was_classified = "", False
        with ExitStack() as running:
            is_open = header.reasoner == "hermit" or len(self.axioms) < len(axioms) or not self._is_covered()
            job = running.enter_context(external.start(header, axioms)) if header.reasoner and is_open else None
            self._search.run(self.form.demands)
            tell_individuals_apart(self.form, self.propagator, self.crowds)
            self.is_consistent = self._has_a_model()
            if self.is_consistent and (is_open or self.propagator.gave_up or not self._is_covered()):
                if header.reasoner:
                    self._adopt((job or running.enter_context(external.start(header, axioms))).findings())
                else:
                    self.shortfall = "no reasoner was run"

    def is_satisfiable(self, *classes: str) -> bool:
        atoms = (self.form.atoms.get(ex.Named(iri), TOP) for iri in classes)
        return self.is_consistent and self.propagator.is_possible(TOP, *atoms)

    def superclasses(self, iri: str) -> set[str]:
        """Return the IRIs of the other classes that a class is a kind of. An unsatisfiable one is given none."""
        terms = self.form.terms
        atoms = self.propagator.certain(TOP, self.form.atoms.get(ex.Named(iri), TOP)) if self.is_consistent else ()
        return {term.iri for atom in atoms if isinstance(term := terms[atom], ex.Named)} - {iri, ex.THING.iri}

    def obstacle(self, atom: int) -> str:
        """Return why a demand may have a consequence that was not found, or nothing if all were."""
        demand, roles, individuals = self.form.demands[atom], self.form.roles, self._individuals
        if roles.is_data(demand.role):
            return "it is a data value"
        if demand.filler in individuals or not individuals.isdisjoint(self._search.reach.get(atom, ())):
            return "it may be a named individual"
        if not self._limited.isdisjoint(roles.above(demand.role)):
            return "its property is counted or functional"
        if roles.turns_back(demand.role):
            return "a property chain may lead to it and back"
        if self._has_loops:
            return "the ontology has reflexive properties or Self"
        is_cut_short = atom in self._search.unfinished or not self._has_all_paths
        return "there were too many combinations to try" if is_cut_short else ""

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
        self._has_all_paths = follow_paths(form)
        follow_loops(form)
        self.propagator = Propagator(form)
        self.crowds = share_witnesses(form, self.propagator)
        self._search = WitnessSearch(form, self.propagator)
        self._individuals = set(form.individuals())
        self._limited = {role for limit in form.limits for role in (limit.role, limit.role ^ 1)}
        self._has_loops = any(loop.required for loop in form.loops)

    def _is_covered(self) -> bool:
        """Whether regr's own rules find all that the axioms entail about classes."""
        form = self.form
        # Whatever can turn out to be a named individual passes on to it all that is known of itself.
        heads = [atom for implication in form.implications for atom in implication.head]
        enumerates = not self._individuals.isdisjoint(heads + [universal.target for universal in form.universals])
        return not (enumerates or self._has_loops or any(map(self.obstacle, form.demands)))

    def _has_a_model(self) -> bool:
        return all(self.propagator.is_possible(TOP, atom) for atom in (TOP, *sorted(self._individuals)))

    def _adopt(self, findings: external.Findings) -> None:
        form, changed = self.form, set()
        for child, parent in findings.links:
            atom, head = form.atom(ex.Named(child)), () if parent == ex.NOTHING.iri else (form.atom(ex.Named(parent)),)
            known = self.propagator.closure(TOP, atom)
            if known and known.atoms.isdisjoint(head) and child != ex.NOTHING.iri:
                form.implications.append(form.entailed([atom], head))
                self.propagator.add((atom,), head)
                changed.add(atom)
        if changed:
            self._search.run(atom for atom, reach in self._search.reach.items() if not changed.isdisjoint(reach))
        self.shortfall, self.was_classified = findings.shortfall, True
        self.is_consistent = not findings.inconsistent and (not changed or self._has_a_model())


def uses_universal_role(axiom: Axiom) -> bool:
    """Whether an axiom needs owl:topObjectProperty to link everything. Being its subproperty needs nothing."""
    said = axiom.child if isinstance(axiom, ax.SubPropertyOf) else axiom
    return any(entity.iri in ex.TOP_ROLES for entity in said.entities())
