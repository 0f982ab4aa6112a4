"""Writing axioms in OWL's functional syntax, which is also what reasoners are given."""

import re
from collections.abc import Iterable
from typing import Any

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.expressions import Term, escape_iri, is_data

# In a keyword, {} is Object or Data.
KEYWORDS: dict[type[Term], str] = {
    ex.And: "{}IntersectionOf",
    ex.Or: "{}UnionOf",
    ex.Not: "{}ComplementOf",
    ex.OneOf: "{}OneOf",
    ex.Some: "{}SomeValuesFrom",
    ex.Only: "{}AllValuesFrom",
    ex.HasValue: "{}HasValue",
    ex.HasSelf: "ObjectHasSelf",
    ex.AtLeast: "{}MinCardinality",
    ex.AtMost: "{}MaxCardinality",
    ex.Exactly: "{}ExactCardinality",
    ex.Facets: "DatatypeRestriction",
    ax.SubClassOf: "SubClassOf",
    ax.EquivalentClasses: "EquivalentClasses",
    ax.DisjointClasses: "DisjointClasses",
    ax.DisjointUnion: "DisjointUnion",
    ax.SubPropertyOf: "Sub{}PropertyOf",
    ax.EquivalentProperties: "Equivalent{}Properties",
    ax.DisjointProperties: "Disjoint{}Properties",
    ax.InverseProperties: "InverseObjectProperties",
    ax.Domain: "{}PropertyDomain",
    ax.Range: "{}PropertyRange",
    ax.DatatypeDefinition: "DatatypeDefinition",
    ax.ClassAssertion: "ClassAssertion",
    ax.SameIndividual: "SameIndividual",
    ax.DifferentIndividuals: "DifferentIndividuals",
    swrl.PropertyAtom: "{}PropertyAtom",
    swrl.SameAtom: "SameIndividualAtom",
    swrl.DifferentAtom: "DifferentIndividualsAtom",
}
ENTITIES: dict[type[ex.Entity], str] = {
    ex.Named: "Class",
    ex.Role: "ObjectProperty",
    ex.DataRole: "DataProperty",
    ex.Datatype: "Datatype",
    ex.Individual: "NamedIndividual",
}


def ontology_text(lines: Iterable[str], iri: str = "") -> str:
    return "\n".join([f"Ontology({write(iri) if iri else ''}", *lines, ")\n"])


def declare(entity: ex.Entity) -> str:
    return f"Declaration({ENTITIES[type(entity)]}({write(entity.iri)}))"


def write(part: Any) -> str:
    """Return an axiom, an expression, an IRI or a tuple of those in functional syntax."""
    match part:
        case str():
            return part if part.startswith("_:") else f"<{escape_iri(part)}>"
        case ex.Role(iri, True):
            return f"ObjectInverseOf({write(iri)})"
        case ex.Named(iri) | ex.Role(iri) | ex.DataRole(iri) | ex.Datatype(iri) | ex.Individual(iri):
            return write(iri)
        case tuple():
            return " ".join(map(write, part))
        case int():
            return str(part)
        case ex.Value(text, datatype, language):
            quoted = re.sub(r'["\\]', r"\\\g<0>", text)
            return f'"{quoted}"@{language}' if language else f'"{quoted}"^^{write(datatype)}'
        case swrl.Variable(iri):
            return f"Variable({write(iri)})"
        case ex.And((only,)) | ex.Or((only,)):
            return write(only)
        case ax.DisjointUnion(whole, (only,)):
            return write(ax.EquivalentClasses((whole, only)))
        case ex.Unordered(members=() | (_,)) if not isinstance(part, ex.OneOf | ax.HasKey):
            return ""  # says nothing, and the grammar has no place for it
        case ax.Declaration(entity):
            return declare(entity)
        case ax.MissingImport(iri):
            return f"Import({write(iri)})"
        case ax.Entailed(axiom):
            return write(axiom)
        case ax.PropertyChain(chain, parent):
            return f"SubObjectPropertyOf(ObjectPropertyChain({write(chain)}) {write(parent)})"
        case ax.Characteristic(trait, role):
            return f"{trait}{_sort(role)}Property({write(role)})"
        case ax.HasKey(owner, roles):
            sorted_out = (tuple(role for role in roles if is_data(role) == data) for data in (False, True))
            return "HasKey({} ({}) ({}))".format(write(owner), *map(write, sorted_out))
        case ax.PropertyAssertion(role, subject, target, holds):
            return f"{'' if holds else 'Negative'}{_sort(role)}PropertyAssertion({write((role, subject, target))})"
        case swrl.ClassAtom(expression, argument):
            return f"{'DataRange' if is_data(expression) else 'Class'}Atom({write((expression, argument))})"
        case swrl.BuiltInAtom(iri, arguments):
            return f"BuiltInAtom({write((iri, arguments))})"
        case swrl.Rule(body, head):
            return f"DLSafeRule(Body({write(body)}) Head({write(head)}))"
    parts = tuple(part.parts)
    return f"{KEYWORDS[type(part)].format(_sort(parts))}({write(parts)})"


def _sort(part: Any) -> str:
    """The first term among the parts tells whether a construct is about objects or data."""
    if isinstance(part, tuple):
        return _sort(next(item for item in part if not isinstance(item, int)))
    return "Data" if is_data(part) else "Object"
