"""How far each axiom is enforced."""

from typing import Literal, NamedTuple, TypeAlias

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.axioms import Axiom
from regr.logic.ontology.reasoning import Reasoning, uses_universal_role
from regr.logic.ontology.rules import is_about_data, why_unusable

Status: TypeAlias = Literal["enforced", "partly enforced", "not enforced"]

_ASSERTIONS = (ax.ClassAssertion, ax.PropertyAssertion, ax.SameIndividual, ax.DifferentIndividuals)
_ON_CLASSES = (ax.SubClassOf, ax.EquivalentClasses, ax.DisjointClasses, ax.DisjointUnion, ax.ClassAssertion)
_UNSEEN = "the decoder neither sees nor predicts data values"


class Coverage(NamedTuple):
    axiom: Axiom
    status: Status
    reason: str = ""


def coverage(axioms: list[Axiom], reasoning: Reasoning) -> list[Coverage]:
    """Return the coverage of each axiom that says anything. Declarations do not."""
    form = reasoning.form
    demanded = {form.roles.term(role).iri for demand in form.demands.values() for role in form.roles.above(demand.role)}
    stated = (axiom for axiom in axioms if not isinstance(axiom, ax.Declaration))
    return [Coverage(axiom, *_judge(axiom, reasoning, demanded)) for axiom in stated]


def _judge(axiom: Axiom, reasoning: Reasoning, demanded: set[str]) -> tuple[Status, str]:
    match axiom:
        case ax.MissingImport():
            return "not enforced", "the imported file was not found"
        case ax.Unreadable(_, reason):
            return "not enforced", reason
        case _ if uses_universal_role(axiom):
            return "not enforced", "it needs the top property to link everything to everything"
        case swrl.Rule() | ax.HasKey() if reason := why_unusable(axiom):
            return "not enforced", reason
        case swrl.Rule(_, head) if any(map(is_about_data, head)):
            return "partly enforced", "the data values that it concludes are not predicted"
    terms = axiom.entities()
    if data := [term for term in terms if isinstance(term, ex.DataRole | ex.Datatype)]:
        if isinstance(axiom, (*_ON_CLASSES, ax.DatatypeDefinition)) or any(term.iri in demanded for term in data):
            return "partly enforced", f"{_UNSEEN}, so only what this entails about classes is enforced"
        return "not enforced", _UNSEEN
    if isinstance(axiom, _ASSERTIONS) or _starts_from_individual(axiom, terms):
        return "partly enforced", "it binds a row that is a named individual, but none that is no row"
    obstacles = filter(None, map(reasoning.obstacle, reasoning.normaliser.demands_of.get(axiom, ())))
    if obstacle := next(obstacles, ""):
        return "partly enforced", f"it calls for a filler that need not be a row, and {obstacle}"
    return "enforced", ""


def _starts_from_individual(axiom: Axiom, terms: list[ex.Entity]) -> bool:
    """Whether an axiom may say something of an individual, and not only that something is one."""
    is_one_way = isinstance(axiom, ax.SubClassOf | ax.Domain | ax.Range) and isinstance(axiom.parts[0], ex.Entity)
    return not is_one_way and any(isinstance(term, ex.Individual) for term in terms)
