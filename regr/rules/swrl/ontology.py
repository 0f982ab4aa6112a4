"""The axioms of an ontology that can be said as rules, much as in the OWL 2 RL profile."""

from itertools import combinations, pairwise, permutations

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph.axioms import Axiom
from regr.graph.swrl import Variable
from regr.rules.swrl import builtins
from regr.rules.swrl.clauses import Condition, Pattern
from regr.rules.swrl.errors import RuleError
from regr.rules.swrl.translation import DIFFERENT, Translator, X, Y, Z
from regr.rules.swrl.vocabulary import PROPERTY

STANDARD = (ex.THING, ex.NOTHING)


def translate(axiom: Axiom, into: Translator) -> None:
    try:
        _translate(axiom, into)
    except RuleError as error:
        into.note(axiom, str(error))


def populate_thing(into: Translator, individuals: list[ex.Individual]) -> None:
    """If some clause asks for owl:Thing, make it hold of every individual in a fact."""
    thing = into.vocabulary.predicate(ex.THING)
    if not any(thing in clause.reads for clause in into.clauses):
        return
    for individual in individuals:
        into.add([], Pattern(thing, (into.term(individual),)), ax.Declaration(individual))
    is_name = builtins.test("individual", lambda value: isinstance(value, str), Y)
    for (iri, arity), predicate in into.vocabulary.predicates.items():
        fact = Pattern(predicate, (X, Y)[:arity])
        source = ax.Domain(ex.Role(iri), ex.THING) if arity == PROPERTY else ax.SubClassOf(ex.Named(iri), ex.THING)
        if not iri.startswith(ex.OWL):
            into.add([fact], Pattern(thing, (X,)), source)
        if arity == PROPERTY and not predicate.is_data:
            into.add([fact, is_name], Pattern(thing, (Y,)), ax.Range(ex.Role(iri), ex.THING))


def _translate(axiom: Axiom, into: Translator) -> None:
    match axiom:
        case ax.Declaration() | ax.SameIndividual():
            pass  # the vocabulary has these
        case ax.SubClassOf(child, parent):
            _include(child, parent, axiom, into)
        case ax.EquivalentClasses(members):
            for child, parent in permutations(members, 2):
                _include(child, parent, axiom, into)
        case ax.DisjointClasses(members):
            _separate(members, axiom, into)
        case ax.DisjointUnion(whole, members):
            _separate(members, axiom, into)
            _include(whole, ex.Or(members), axiom, into)
            _include(ex.Or(members), whole, axiom, into)
        case ax.SubPropertyOf(child, parent):
            into.add([into.link(child, X, Y)], into.link(parent, X, Y), axiom)
        case ax.EquivalentProperties(roles):
            for narrow, wide in permutations(roles, 2):
                into.add([into.link(narrow, X, Y)], into.link(wide, X, Y), axiom)
        case ax.InverseProperties(roles):
            for forward, backward in permutations(roles):
                into.add([into.link(forward, X, Y)], into.link(backward, Y, X), axiom)
        case ax.DisjointProperties(roles):
            for pair in combinations(roles, 2):
                into.forbid([into.link(role, X, Y) for role in pair], axiom)
        case ax.PropertyChain(chain, parent):
            stops = [Variable(f"x{place}") for place in range(len(chain) + 1)]
            body: list[Condition] = [into.link(role, *ends) for role, ends in zip(chain, pairwise(stops), strict=True)]
            into.add(body, into.link(parent, stops[0], stops[-1]), axiom)
        case ax.Domain(role, domain):
            into.conclude([into.link(role, X, Y)], domain, X, axiom)
        case ax.Range(role, span):
            into.conclude([into.link(role, X, Y)], span, Y, axiom)
        case ax.Characteristic():
            _characterise(axiom, into)
        case ax.ClassAssertion(expression, individual):
            into.conclude([], expression, into.term(individual), axiom)
        case ax.PropertyAssertion(role, subject, target, holds):
            link = into.link(role, into.term(subject), into.term(target))
            into.add([], link, axiom) if holds else into.forbid([link], axiom)
        case ax.DifferentIndividuals(individuals):
            names = [into.term(individual) for individual in individuals]
            if len(set(names)) < len(names):
                into.conclude([], ex.NOTHING, max(names, key=names.count), axiom)
            for first, second in () if into.unique_names else permutations(names, 2):
                into.add([], into.link(DIFFERENT, first, second), axiom)
        case _:
            into.note(axiom, "it cannot be said as a rule")


def _include(child: ex.Expression, parent: ex.Expression, axiom: Axiom, into: Translator) -> None:
    parts = child.members if isinstance(child, ex.And) else (child,)
    into.conclude([into.member(part, X, axiom) for part in parts], parent, X, axiom)


def _separate(members: tuple[ex.Expression, ...], axiom: Axiom, into: Translator) -> None:
    for first, second in combinations(members, 2):
        into.forbid([into.member(first, X, axiom), into.member(second, X, axiom)], axiom)
        if not into.unique_names:
            both = [into.member(first, X, axiom), into.member(second, Y, axiom)]
            into.add(both, into.link(DIFFERENT, X, Y), axiom)


def _characterise(axiom: ax.Characteristic, into: Translator) -> None:
    role = axiom.role
    forward = into.link(role, X, Y)
    match axiom.trait:
        case "Symmetric":
            into.add([forward], into.link(role, Y, X), axiom)
        case "Transitive":
            into.add([forward, into.link(role, Y, Z)], into.link(role, X, Z), axiom)
        case "Reflexive":
            into.add([into.member(ex.THING, X, axiom)], into.link(role, X, X), axiom)
        case "Irreflexive":
            into.forbid([into.link(role, X, X)], axiom)
        case "Asymmetric":
            into.forbid([forward, into.link(role, Y, X)], axiom)
        case "Functional":
            into.forbid([forward, into.link(role, X, Z), into.different(Y, Z, ex.is_data(role))], axiom)
        case "InverseFunctional":
            into.forbid([forward, into.link(role, Z, Y), into.different(X, Z)], axiom)
    if axiom.trait.endswith("Functional") and not (into.unique_names or ex.is_data(role)):
        into.note(axiom, "two names are not merged")
