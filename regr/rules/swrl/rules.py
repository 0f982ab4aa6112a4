"""A set of rules, ready to run."""

from collections.abc import Iterable, Mapping
from typing import Any

from regr.errors import InputError
from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.axioms import Axiom
from regr.graph.expressions import local_name
from regr.rules.swrl.chaining import Limits, Plan
from regr.rules.swrl.clauses import Condition, Pattern, Predicate, Row, predicates, variables
from regr.rules.swrl.derivation import Derivation, Evidence, Fact
from regr.rules.swrl.errors import ContradictionError, LimitError, RuleError
from regr.rules.swrl.facts import Facts, group
from regr.rules.swrl.joins import NO_SEEDS, compile_join
from regr.rules.swrl.loading import Source, load
from regr.rules.swrl.schedule import Schedule
from regr.rules.swrl.text import RuleText
from regr.rules.swrl.translation import require_safe
from regr.rules.swrl.vocabulary import CLASS, PROPERTY

_KEPT_PLANS = 64


class Rules:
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
        max_facts: int = Limits().facts,
        max_rounds: int = Limits().rounds,
    ) -> None:
        if not all(isinstance(limit, int | float) and limit >= 1 for limit in (max_facts, max_rounds)):
            raise InputError(f"max_facts and max_rounds are positive numbers, not {max_facts!r} and {max_rounds!r}.")
        self._loaded = load(sources, leave_out, unique_names)
        self._limits = Limits(max_facts, max_rounds)
        self._plans: dict[tuple[frozenset[Predicate], frozenset[Predicate] | None], Plan] = {}
        self.vocabulary = self._loaded.vocabulary
        self.schedule = Schedule(self._loaded.clauses)

    @property
    def gaps(self) -> dict[Axiom, str]:
        """The axioms that are not used in full, each with the reason."""
        return dict(self._loaded.gaps)

    def run(self, facts: Iterable[Fact] | str = (), *, goals: Iterable[str] | None = None, check: bool = True) -> Facts:
        """Return all that follows from the ontology's facts and these.

        Args:
            facts: tuples such as `("hasChild", "ann", "bob")`, or text such as `"hasChild(ann, bob)"`.
            goals: classes and properties. Only the rules that lead to them run.
            check: raise ContradictionError if the facts break a disjointness, a functional property or the like.
        """
        given, nothing = self._given(facts), self.vocabulary.predicate(ex.NOTHING)
        wanted = None
        if goals is not None:
            names = [goals] if isinstance(goals, str) else goals
            wanted = [*(self.vocabulary.find(name, PROPERTY, CLASS) for name in names), *[nothing] * check]
        plan = self.plan(given, wanted)
        evidence = Evidence(self.schedule, plan.run(item for item in given.items() if plan.covers(item[0])))
        for row in evidence.relations[nothing].rows if check else ():
            raise ContradictionError(
                f"The facts contradict the rules:\n{Derivation(evidence, nothing, row)}\n"
                "Correct a fact, or pass check=False."
            )
        return Facts(self.vocabulary, plan, evidence)

    def query(self, goal: str, facts: Iterable[Fact] | str = ()) -> list[dict[str, Any]]:
        """Return the values of a goal's variables for each way in which it holds. Only the rules that it needs run.

        Args:
            goal: atoms, as in the body of a rule. One without variables gives `[{}]` if it holds, and `[]` if not.
        """
        body = self._conditions(RuleText(goal, self.vocabulary, "the goal").goal())
        try:
            require_safe(body)
        except RuleError as error:
            raise RuleError(f"Cannot answer {goal}: {error}.") from None
        given, asked = self._given(facts), variables(body)
        plan = self.plan(given, predicates(body))
        relations = plan.run(item for item in given.items() if plan.covers(item[0]))
        names = [local_name(variable.iri) for variable in asked]
        answers: dict[Row, None] = {}
        for row in compile_join(body, tuple(asked), relations)(relations, NO_SEEDS):
            answers[row] = None
            if len(answers) > self._limits.facts:
                raise LimitError(f"{goal} has more than {self._limits.facts:,} answers. Narrow it, or raise max_facts.")
        return [dict(zip(names, row, strict=True)) for row in answers]

    def plan(self, given: Iterable[Predicate], goals: Iterable[Predicate] | None) -> Plan:
        key = frozenset(given), None if goals is None else frozenset(goals)
        if not (plan := self._plans.get(key)):
            if len(self._plans) >= _KEPT_PLANS:
                self._plans.clear()
            plan = self._plans[key] = Plan(self.schedule, self._loaded.stated, *key, self._limits)
        return plan

    def _given(self, facts: Iterable[Fact] | str) -> dict[Predicate, list[Row]]:
        if isinstance(facts, Mapping) or not isinstance(facts, Iterable):
            raise InputError(f"Facts are a list of tuples or a text, not a {type(facts).__name__}.")
        if not isinstance(facts, str):
            return group(facts, self.vocabulary)
        given: dict[Predicate, list[Row]] = {}
        for rule in RuleText(facts, self.vocabulary, "the facts").rules():
            for fact in self._conditions(rule.head):
                if rule.body or variables([fact]) or not isinstance(fact, Pattern):
                    raise InputError(f"{rule} is no fact. Give it to Rules(...).")
                given.setdefault(fact.predicate, []).append(fact.terms)
        return given

    def _conditions(self, atoms: tuple[swrl.Atom, ...]) -> list[Condition]:
        for kind in (atom.expression for atom in atoms if isinstance(atom, swrl.ClassAtom)):
            if kind == ex.THING or not (isinstance(kind, ex.Named) or ex.is_data(kind)):
                raise RuleError(f"A goal or a fact cannot use '{kind}'. Conclude a class from it in a rule.")
        return [self._loaded.condition(atom, swrl.Rule(atoms, ())) for atom in atoms]

    def __repr__(self) -> str:
        count = len({clause.source for clause in self._loaded.clauses if isinstance(clause.source, swrl.Rule)})
        return f"<Rules: {count} rules, {sum(map(len, self._loaded.stated.values())):,} facts>"
