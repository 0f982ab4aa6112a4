"""SWRL rules as clauses and facts."""

from collections.abc import Iterable
from typing import Any

from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.axioms import Axiom
from regr.graph.expressions import OWL, local_name
from regr.graph.swrl import Variable
from regr.rules.swrl import builtins
from regr.rules.swrl.clauses import Call, Clause, Condition, Hop, Pattern, Predicate, Row, Terms, variables
from regr.rules.swrl.errors import RuleError
from regr.rules.swrl.joins import unbound
from regr.rules.swrl.values import membership
from regr.rules.swrl.vocabulary import PROPERTY, Vocabulary

LONGEST_BODY = 100
DIFFERENT = ex.Role(OWL + "differentFrom")
X, Y, Z = (Variable(name) for name in "xyz")


class Translator:
    """Collects clauses and stated facts. A class expression becomes a class of its own, with clauses to and from it.

    Attributes:
        gaps: why each axiom that is not used in full is not.
    """

    def __init__(self, vocabulary: Vocabulary, unique_names: bool) -> None:
        self.vocabulary, self.unique_names = vocabulary, unique_names
        self.clauses: list[Clause] = []
        self.stated: dict[Predicate, dict[Row, None]] = {}
        self.gaps: dict[Axiom, str] = {}
        self._classes: dict[ex.Expression, Predicate] = {}
        self._defined: dict[tuple[ex.Expression, bool], str] = {}

    def rule(self, rule: swrl.Rule) -> None:
        body = [self.condition(atom, rule) for atom in rule.body]
        if rule in self.gaps:
            raise RuleError(self.gaps[rule])
        for atom in rule.head:
            match atom:
                case swrl.BuiltInAtom(iri):
                    raise RuleError(f"its head has the built-in {local_name(iri)!r}, which cannot be concluded")
                case swrl.SameAtom(first, second):
                    self.forbid([*body, self.different(self.term(first), self.term(second))], rule)
                    self.note(rule, "" if self.unique_names else "two names are not merged")
                case swrl.DifferentAtom() if self.unique_names:
                    self.forbid([*body, self.condition(swrl.SameAtom(*atom.parts), rule)], rule)
                case swrl.ClassAtom(expression, argument):
                    self.conclude(body, expression, self.term(argument), rule)
                case _:
                    head = self.condition(atom, rule)
                    assert isinstance(head, Pattern)
                    self.add(body, head, rule)
        if not rule.head:
            self.forbid(body, rule)

    def condition(self, atom: swrl.Atom, source: Axiom) -> Condition:
        match atom:
            case swrl.ClassAtom(expression, argument):
                return self.member(expression, self.term(argument), source)
            case swrl.PropertyAtom(role, subject, target):
                return self.link(role, self.term(subject), self.term(target))
            case swrl.SameAtom():
                return builtins.call(builtins.IRIS["equal"], self._terms(atom.parts))._replace(name="sameAs")
            case swrl.DifferentAtom():
                return self.different(*self._terms(atom.parts))
        if not builtins.is_aggregate(atom.iri):
            return builtins.call(atom.iri, self._terms(atom.arguments))
        name, hops = local_name(atom.iri), [hop.text for hop in atom.arguments[2:] if isinstance(hop, ex.Value)]
        if not hops or len(hops) != len(atom.arguments) - 2:
            raise RuleError(f'{name} takes a result, an individual and properties: {name}(?n, ?x, "has", "weight")')
        named = (hop.removeprefix("inverse ").removeprefix(":") for hop in hops)
        path = tuple(map(Hop, (self.vocabulary.find(hop, PROPERTY) for hop in named), map(_is_inverse, hops)))
        return builtins.aggregate(name, self.term(atom.arguments[0]), self.term(atom.arguments[1]), path)

    def term(self, argument: swrl.Argument) -> Any:
        return argument if isinstance(argument, Variable) else self.vocabulary.constant(argument)

    def link(self, role: ex.AnyRole, subject: Any, target: Any) -> Pattern:
        is_inverse = isinstance(role, ex.Role) and role.inverse
        return Pattern(self.vocabulary.predicate(role), (target, subject) if is_inverse else (subject, target))

    def different(self, first: Any, second: Any, is_data: bool = False) -> Condition:
        if not (self.unique_names or is_data):
            return self.link(DIFFERENT, first, second)
        return builtins.call(builtins.IRIS["notEqual"], (first, second))._replace(name="differentFrom")

    def member(self, expression: ex.Expression, term: Any, source: Axiom) -> Condition:
        """Return the condition that a term is in a class or a data range."""
        if ex.is_data(expression):
            return builtins.test(str(expression), membership(expression), term)
        return self._pattern(expression, term, source, concluded=False)

    def conclude(self, body: list[Condition], expression: ex.Expression, term: Any, source: Axiom) -> None:
        if ex.is_data(expression):
            self.forbid([*body, self.member(ex.Not(expression), term, source)], source)
        elif isinstance(expression, ex.And):
            for member in expression.members:
                self.conclude(body, member, term, source)
        else:
            self.add(body, self._pattern(expression, term, source, concluded=True), source)

    def forbid(self, body: list[Condition], source: Axiom) -> None:
        culprit = next(iter([*variables(body), *(term for condition in body for term in condition.terms)]), "")
        self.conclude(body, ex.NOTHING, culprit, source)

    def add(self, body: list[Condition], head: Pattern, source: Axiom) -> None:
        if len(body) > LONGEST_BODY:
            raise RuleError(f"its body has more than {LONGEST_BODY} atoms. Give a name to a part")
        require_safe(body, [head])
        if not body:
            self.stated.setdefault(head.predicate, {})[head.terms] = None
        elif first := _transitive_step(body, head):
            closed = head.predicate
            closed.links = closed.links or Predicate(closed.name, PROPERTY, closure=closed)
            steps = tuple(Pattern(closed.links, each.terms) if each is first else each for each in body)
            self.clauses.append(Clause(steps, head, source, is_closure=True))
        else:
            self.clauses.append(Clause(tuple(body), head, source))

    def note(self, source: Axiom, gap: str) -> None:
        if gap:
            self.gaps.setdefault(source, gap)

    def _terms(self, arguments: Iterable[swrl.Argument]) -> Terms:
        return tuple(map(self.term, arguments))

    def _pattern(self, expression: ex.Expression, term: Any, source: Axiom, concluded: bool) -> Pattern:
        if isinstance(expression, ex.Named):
            return Pattern(self.vocabulary.predicate(expression), (term,))
        named = self._classes.setdefault(expression, Predicate(f"({expression})", 1))
        if (expression, concluded) not in self._defined:
            define = self._unfold if concluded else self._recognise
            self._defined[expression, concluded] = define(expression, Pattern(named, (X,)), source)
        self.note(source, self._defined[expression, concluded])
        return Pattern(named, (term,))

    def _recognise(self, expression: ex.Expression, whole: Pattern, source: Axiom) -> str:
        """Add the clauses that find the members of an expression. Return why not, if facts cannot show them."""
        match expression:
            case ex.And(members):
                self.add([self.member(member, X, source) for member in members], whole, source)
            case ex.Or(members):
                for member in members:
                    self.add([self.member(member, X, source)], whole, source)
            case ex.OneOf(individuals):
                for individual in individuals:
                    self.add([], whole._replace(terms=(self.term(individual),)), source)
            case ex.Some(role, filler) | ex.AtLeast(1, role, filler):
                self.add(self._reach(role, filler, Y, source), whole, source)
            case ex.HasValue(role, value):
                self.add([self.link(role, X, self.term(value))], whole, source)
            case ex.HasSelf(role):
                self.add([self.link(role, X, X)], whole, source)
            case _:
                return f"no facts can show '{expression}' in an open world, so use count to test what is known"
        return self.gaps.get(source, "")

    def _unfold(self, expression: ex.Expression, whole: Pattern, source: Axiom) -> str:
        """Add the clauses that say what holds of an expression's members. Return what they leave out."""
        match expression:
            case ex.HasValue(role, value):
                self.add([whole], self.link(role, X, self.term(value)), source)
            case ex.HasSelf(role):
                self.add([whole], self.link(role, X, X), source)
            case ex.Only(role, filler):
                self.conclude([whole, self.link(role, X, Y)], filler, Y, source)
            case ex.Not(operand):
                self.forbid([whole, self.member(operand, X, source)], source)
            case ex.AtMost(0, role, filler) | ex.Exactly(0, role, filler):
                self.forbid([whole, *self._reach(role, filler, Y, source)], source)
            case ex.AtMost(1, role, filler) | ex.Exactly(1, role, filler):
                two = [*self._reach(role, filler, Y, source), *self._reach(role, filler, Z, source)]
                self.forbid([whole, *two, self.different(Y, Z, ex.is_data(role))], source)
                if isinstance(expression, ex.Exactly) or not self.unique_names:
                    return f"'{expression}' is only checked"
            case _:
                return f"'{expression}' names no fact to conclude"
        return self.gaps.get(source, "")

    def _reach(self, role: ex.AnyRole, filler: ex.Expression, term: Variable, source: Axiom) -> list[Condition]:
        tests = [] if filler == ex.anything(role) else [self.member(filler, term, source)]
        return [self.link(role, X, term), *tests]


def require_safe(body: list[Condition], wanted: Iterable[Condition] = ()) -> None:
    if loose := unbound(body, wanted):
        raise RuleError(f"it is unsafe, since no class, property or result of a built-in gives {loose[0]} a value")


def _is_inverse(hop: str) -> bool:
    return hop.startswith("inverse ")


def _transitive_step(body: list[Condition], head: Pattern) -> Pattern | None:
    """Return p(x, y) if the clause is p(x, y), p(y, z) -> p(x, z)."""
    if len(body) != 2 or any(isinstance(each, Call) or each.predicate is not head.predicate for each in body):
        return None
    for first, second in (body, body[::-1]):
        is_path = first.terms[1:] == second.terms[:1] and head.terms == (*first.terms[:1], *second.terms[1:])
        if is_path and len(variables(body)) == 3 and isinstance(first, Pattern):
            return first
    return None
