"""Axioms to triples, by the OWL 2 mapping to RDF graphs."""

import json
from collections.abc import Iterable
from typing import Any

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.axioms import Axiom
from regr.graph.expressions import OWL, RDF, RDFS, XSD, Term, Value, escape_iri, is_data
from regr.graph.swrl import SWRL
from regr.owl.document import IMPORTS
from regr.owl.triples import TYPE

_ENTITY_TYPES: dict[type, str] = {
    ex.Named: OWL + "Class",
    ex.Role: OWL + "ObjectProperty",
    ex.DataRole: OWL + "DatatypeProperty",
    ex.Datatype: RDFS + "Datatype",
    ex.Individual: OWL + "NamedIndividual",
    swrl.Variable: SWRL + "Variable",
}
_VERBS: dict[type, str] = {
    ex.And: OWL + "intersectionOf",
    ex.Or: OWL + "unionOf",
    ex.OneOf: OWL + "oneOf",
    ex.Some: OWL + "someValuesFrom",
    ex.Only: OWL + "allValuesFrom",
    ex.HasValue: OWL + "hasValue",
    ax.SubClassOf: RDFS + "subClassOf",
    ax.SubPropertyOf: RDFS + "subPropertyOf",
    ax.Domain: RDFS + "domain",
    ax.Range: RDFS + "range",
    ax.DisjointUnion: OWL + "disjointUnionOf",
    ax.DatatypeDefinition: OWL + "equivalentClass",
    ax.HasKey: OWL + "hasKey",
}
# The verb between two members, and the type of a node that lists more.
_GROUPS: dict[type, tuple[str, str]] = {
    ax.EquivalentClasses: ("equivalentClass", ""),
    ax.EquivalentProperties: ("equivalentProperty", ""),
    ax.InverseProperties: ("inverseOf", ""),
    ax.SameIndividual: ("sameAs", ""),
    ax.DisjointClasses: ("disjointWith", "AllDisjointClasses"),
    ax.DisjointProperties: ("propertyDisjointWith", "AllDisjointProperties"),
    ax.DifferentIndividuals: ("differentFrom", "AllDifferent"),
}
_CARDINALITIES: dict[type, tuple[str, str]] = {
    ex.AtLeast: ("minCardinality", "minQualifiedCardinality"),
    ex.AtMost: ("maxCardinality", "maxQualifiedCardinality"),
    ex.Exactly: ("cardinality", "qualifiedCardinality"),
}


class TripleWriter:
    """Collects the triples of an ontology as lines of N-Triples."""

    def __init__(self, iri: str) -> None:
        self._lines: list[tuple[str, str, str]] = []
        self._blanks = 0
        self._iri = iri
        self.say(iri, TYPE, OWL + "Ontology")

    def text(self) -> str:
        """Return the triples, with those of one subject together."""
        order = {subject: place for place, subject in enumerate(dict.fromkeys(line[0] for line in self._lines))}
        lines = sorted(dict.fromkeys(self._lines), key=lambda line: order[line[0]])
        return "".join(f"{subject} {verb} {target} .\n" for subject, verb, target in lines)

    def say(self, subject: Any, verb: str, target: Any) -> None:
        self._lines.append((self._node(subject), self._node(verb), self._node(target)))

    def declare(self, entity: ex.Entity | swrl.Variable) -> None:
        self.say(entity.iri, TYPE, _ENTITY_TYPES[type(entity)])

    def add(self, axiom: Axiom) -> None:
        match axiom:
            case ax.Declaration(entity):
                self.declare(entity)
            case ax.MissingImport(iri):
                self.say(self._iri, IMPORTS, iri)
            case ax.Entailed(inner):
                self.add(inner)
            case ax.PropertyChain(chain, parent):
                self.say(parent, OWL + "propertyChainAxiom", chain)
            case ax.Characteristic(trait, role):
                self.say(role, TYPE, f"{OWL}{trait}Property")
            case ax.ClassAssertion(expression, individual):
                self.say(individual, TYPE, expression)
            case ax.PropertyAssertion(ex.Role(iri, True), subject, ex.Individual() as target, holds):
                self.add(ax.PropertyAssertion(ex.Role(iri), target, subject, holds))
            case ax.PropertyAssertion(role, subject, target, True):
                self.say(subject, role.iri, target)
            case ax.PropertyAssertion(role, subject, target):
                end = "targetValue" if is_data(role) else "targetIndividual"
                self._blank(
                    OWL, "NegativePropertyAssertion", sourceIndividual=subject, assertionProperty=role, **{end: target}
                )
            case swrl.Rule(body, head):
                self._blank(SWRL, "Imp", body=body, head=head)
            case ex.Unordered(members=members) if type(axiom) in _GROUPS:
                verb, group = _GROUPS[type(axiom)]
                if group and len(members) > 2:
                    self._blank(OWL, group, members=members)
                else:
                    first, *others = sorted(members, key=lambda member: not _has_name(member))
                    for other in others:
                        self.say(first, OWL + verb, other)
            case _:
                self.say(axiom.parts[0], _VERBS[type(axiom)], axiom.parts[1])

    def _node(self, part: Any) -> str:
        match part:
            case str():
                return part.replace("_:", "_:x", 1) if part.startswith("_:") else f"<{escape_iri(part)}>"
            case Value(text, datatype, language):
                quoted = json.dumps(text, ensure_ascii=False)
                return f"{quoted}@{language}" if language else f"{quoted}^^{self._node(datatype)}"
            case tuple():
                return self._node(self._list(part))
            case swrl.Variable():
                self.declare(part)
        return self._node(part.iri if _has_name(part) else self._describe(part))

    def _describe(self, term: Term) -> str:
        """Return a blank node that spells out an expression or an atom."""
        sort = (RDFS, "Datatype") if is_data(term) else (OWL, "Class")
        match term:
            case ex.Role(iri):
                return self._facts([(OWL + "inverseOf", iri)])
            case ex.And(members) | ex.Or(members) | ex.OneOf(members):
                return self._facts([(TYPE, "".join(sort)), (_VERBS[type(term)], members)])
            case ex.Not(operand):
                verb = "datatypeComplementOf" if is_data(term) else "complementOf"
                return self._facts([(TYPE, "".join(sort)), (OWL + verb, operand)])
            case ex.Facets(datatype, limits):
                facets = tuple(self._facts([limit]) for limit in limits)
                return self._facts(
                    [(TYPE, "".join(sort)), (OWL + "onDatatype", datatype), (OWL + "withRestrictions", facets)]
                )
            case ex.HasSelf(role):
                return self._blank(OWL, "Restriction", onProperty=role, hasSelf=Value("true", XSD + "boolean"))
            case ex.Some(role, target) | ex.Only(role, target) | ex.HasValue(role, target):
                return self._blank(
                    OWL, "Restriction", onProperty=role, **{_VERBS[type(term)].removeprefix(OWL): target}
                )
            case ex.AtLeast(count, role, filler) | ex.AtMost(count, role, filler) | ex.Exactly(count, role, filler):
                qualifier = (
                    {} if filler == ex.anything(role) else {"onDataRange" if is_data(role) else "onClass": filler}
                )
                bound = {_CARDINALITIES[type(term)][bool(qualifier)]: Value(str(count), XSD + "nonNegativeInteger")}
                return self._blank(OWL, "Restriction", onProperty=role, **bound, **qualifier)
            case swrl.ClassAtom(expression, argument) if is_data(expression):
                return self._blank(SWRL, "DataRangeAtom", dataRange=expression, argument1=argument)
            case swrl.ClassAtom(expression, argument):
                return self._blank(SWRL, "ClassAtom", classPredicate=expression, argument1=argument)
            case swrl.PropertyAtom(role, first, second):
                kind = "DatavaluedPropertyAtom" if is_data(role) else "IndividualPropertyAtom"
                return self._blank(SWRL, kind, propertyPredicate=role, argument1=first, argument2=second)
            case swrl.BuiltInAtom(iri, arguments):
                return self._blank(SWRL, "BuiltinAtom", builtin=iri, arguments=arguments)
        kind = "SameIndividualAtom" if isinstance(term, swrl.SameAtom) else "DifferentIndividualsAtom"
        return self._blank(SWRL, kind, argument1=term.parts[0], argument2=term.parts[1])

    def _list(self, items: tuple[Any, ...]) -> str:
        rest = RDF + "nil"
        for item in reversed(items):
            typed = [(TYPE, SWRL + "AtomList")] if isinstance(item, swrl.Atom) else []
            rest = self._facts([*typed, (RDF + "first", item), (RDF + "rest", rest)])
        return rest

    def _blank(self, namespace: str, kind: str, /, **facts: Any) -> str:
        return self._facts([(TYPE, namespace + kind), *((namespace + verb, target) for verb, target in facts.items())])

    def _facts(self, facts: Iterable[tuple[str, Any]]) -> str:
        self._blanks += 1
        node = f"_:-{self._blanks}"  # no anonymous individual's label starts with a hyphen
        for verb, target in facts:
            self.say(node, verb, target)
        return node


def _has_name(term: Term) -> bool:
    return isinstance(term, ex.Entity | swrl.Variable) and not (isinstance(term, ex.Role) and term.inverse)
