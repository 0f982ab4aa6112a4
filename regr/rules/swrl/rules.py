"""A set of SWRL rules, ready to run.

Loading turns the rules and the ontology's axioms into Horn clauses. A run adds the caller's facts and applies the
clauses until nothing new follows, which is forward chaining. A predicate is a class or a property.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from regr.errors import InputError
from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.axioms import Axiom
from regr.rdf.iris import local_name
from regr.rules.swrl.chaining import ChainingLimits, ChainingPlan
from regr.rules.swrl.clauses import Condition, PredicateAtom, Row, RulePredicate, predicates, variables
from regr.rules.swrl.derivation import Derivation, Fact, Provenance
from regr.rules.swrl.errors import LimitError, RuleContradictionError, RuleError
from regr.rules.swrl.facts import FactBase, by_predicate
from regr.rules.swrl.joins import NO_SEEDS, compile_join
from regr.rules.swrl.loading import RuleSources, Source, load, read_sources
from regr.rules.swrl.relations import Relations
from regr.rules.swrl.schedule import ClauseSchedule
from regr.rules.swrl.text import RuleText
from regr.rules.swrl.translation import require_safe
from regr.rules.swrl.vocabulary import CLASS, PROPERTY
from regr.storage.arguments import Declared

_KEPT_PLANS = 64


class Rules(Declared):
    """SWRL rules, with those axioms and facts of their ontology that rules can use.

    Args:
        sources: graphs, ontology files, rules as text, or files of such text that end in .swrl, .rules or .txt.
        leave_out: words, such as the name of a built-in. The rules that have one are not loaded.
        unique_names: whether two names are two individuals. If not, `differentFrom` holds only where it is stated or
            follows from disjoint classes.
        max_facts: how many facts one run may derive.
        max_rounds: how often in a row rules may compute new values from their own conclusions.
    """

    def __init__(
        self,
        *sources: Source,
        leave_out: Iterable[str] = (),
        unique_names: bool = True,
        max_facts: int = 5_000_000,
        max_rounds: int = 100_000,
    ) -> None:
        if not all(isinstance(limit, int | float) and limit >= 1 for limit in (max_facts, max_rounds)):
            raise InputError(f"max_facts and max_rounds are positive numbers, not {max_facts!r} and {max_rounds!r}.")
        self._sources = read_sources(sources)
        self._translator = load(self._sources, leave_out, unique_names)
        self._limits = ChainingLimits(max_facts, max_rounds)
        self._plans: dict[tuple[frozenset[RulePredicate], frozenset[RulePredicate] | None], ChainingPlan] = {}
        self.vocabulary = self._translator.vocabulary
        self.schedule = ClauseSchedule(self._translator.clauses)

    def saved_arguments(self) -> dict[str, Any]:
        texts = [(text, Path(name).name) for text, name in self._sources.texts]  # without this machine's folders
        return super().saved_arguments() | {"sources": [replace(self._sources, texts=texts)]}

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        [sources] = arguments["sources"]
        if not isinstance(sources, RuleSources):  # any text could be a file's name
            raise ValueError("its rules are not within it")
        return super().from_arguments(arguments)

    @property
    def gaps(self) -> dict[Axiom, str]:
        """The axioms that are not used in full, each with the reason."""
        return dict(self._translator.gaps)

    def run(
        self, facts: Iterable[Fact] | str = (), *, goals: Iterable[str] | None = None, check: bool = True
    ) -> FactBase:
        """Return all that follows from the ontology's facts and these.

        Args:
            facts: tuples such as `("hasChild", "ann", "bob")`, or text such as `"hasChild(ann, bob)"`.
            goals: classes and properties. Only the rules that lead to them run.
            check: whether to look for contradictions.

        Raises:
            ContradictionError: if the facts break a disjointness, a functional property or the like.
            LimitError: if the rules go past `max_facts` or `max_rounds`.
        """
        given = self._read_facts(facts)
        nothing = self.vocabulary.predicate(ex.NOTHING)  # each contradiction puts an individual in it
        wanted = None
        if goals is not None:
            names = [goals] if isinstance(goals, str) else goals
            wanted = [self.vocabulary.find(name, PROPERTY, CLASS) for name in names]
            if check:
                wanted.append(nothing)
        plan = self.plan(given, wanted)
        provenance = Provenance(self.schedule, _run_relevant(plan, given))
        culprits = provenance.relations[nothing].rows
        if check and culprits:
            derivation = Derivation(provenance, nothing, next(iter(culprits)))
            raise RuleContradictionError(
                f"The facts contradict the rules:\n{derivation}\nCorrect a fact, or pass check=False."
            )
        return FactBase(self.vocabulary, plan, provenance)

    def query(self, goal: str, facts: Iterable[Fact] | str = ()) -> list[dict[str, Any]]:
        """Return the values of a goal's variables for each way in which it holds. Only the rules that it needs run.

        Args:
            goal: atoms, as in the body of a rule. One without variables gives `[{}]` if it holds, and `[]` if not.
            facts: as for `run`.
        """
        body = self._conditions(RuleText(goal, self.vocabulary, "the goal").goal())
        try:
            require_safe(body)
        except RuleError as error:
            raise RuleError(f"Cannot answer {goal}: {error}.") from None
        given = self._read_facts(facts)
        relations = _run_relevant(self.plan(given, predicates(body)), given)

        asked = variables(body)
        join = compile_join(body, tuple(asked), relations)
        answers: dict[Row, None] = {}
        for row in join(relations, NO_SEEDS):
            answers[row] = None
            if len(answers) > self._limits.facts:
                raise LimitError(f"{goal} has more than {self._limits.facts:,} answers. Narrow it, or raise max_facts.")
        names = [local_name(variable.iri) for variable in asked]
        return [dict(zip(names, row, strict=True)) for row in answers]

    def plan(self, given: Iterable[RulePredicate], goals: Iterable[RulePredicate] | None) -> ChainingPlan:
        """Return the prepared work for one kind of run. Sensors and wrappers use it to run the rules at every step.

        Args:
            given: the predicates that will get facts.
            goals: those that will be asked for, or None for all.
        """
        given = frozenset(given)
        goals = None if goals is None else frozenset(goals)
        plan = self._plans.get((given, goals))
        if plan is None:
            if len(self._plans) >= _KEPT_PLANS:
                self._plans.clear()
            plan = ChainingPlan(self.schedule, self._translator.stated, given, goals, self._limits)
            self._plans[given, goals] = plan
        return plan

    def _read_facts(self, facts: Iterable[Fact] | str) -> dict[RulePredicate, list[Row]]:
        """Return the arguments of the facts by class or property, from tuples or from text."""
        if isinstance(facts, Mapping) or not isinstance(facts, Iterable):
            raise InputError(f"Facts are a list of tuples or a text, not a {type(facts).__name__}.")
        if not isinstance(facts, str):
            return by_predicate(facts, self.vocabulary)
        given: dict[RulePredicate, list[Row]] = {}
        for rule in RuleText(facts, self.vocabulary, "the facts").rules():
            for fact in self._conditions(rule.head):
                if rule.body or variables([fact]) or not isinstance(fact, PredicateAtom):
                    raise InputError(f"{rule} is no fact. Give it to Rules(...).")
                given.setdefault(fact.predicate, []).append(fact.terms)
        return given

    def _conditions(self, atoms: tuple[swrl.Atom, ...]) -> list[Condition]:
        """Translate the atoms of a goal or of facts. A class expression would need clauses, and those are fixed."""
        for atom in atoms:
            if isinstance(atom, swrl.ClassAtom):
                expression = atom.expression
                is_plain_class = isinstance(expression, ex.Named) and expression != ex.THING
                if not is_plain_class and not ex.is_data(expression):
                    raise RuleError(f"A goal or a fact cannot use '{expression}'. Conclude a class from it in a rule.")
        source = swrl.SwrlRule(atoms, ())
        return [self._translator.condition(atom, source) for atom in atoms]

    def __repr__(self) -> str:
        rules = {clause.source for clause in self._translator.clauses if isinstance(clause.source, swrl.SwrlRule)}
        fact_count = sum(map(len, self._translator.stated.values()))
        return f"<Rules: {len(rules)} rules, {fact_count:,} facts>"


def _run_relevant(plan: ChainingPlan, given: dict[RulePredicate, list[Row]]) -> Relations:
    """Run a plan on those of the facts that can bear on its goals."""
    return plan.run((predicate, rows) for predicate, rows in given.items() if plan.covers(predicate))
