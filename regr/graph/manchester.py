"""Axioms and expressions as people read them: Manchester syntax with local names."""

import json
import re
from typing import Any, get_args

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.expressions import Term, local_name

_TEMPLATES: dict[type, str] = {
    ex.Not: "not {}",
    ex.Some: "{} some {}",
    ex.Only: "{} only {}",
    ex.HasValue: "{} value {}",
    ex.HasSelf: "{} Self",
    ex.AtLeast: "{1} min {0} {2}",
    ex.AtMost: "{1} max {0} {2}",
    ex.Exactly: "{1} exactly {0} {2}",
    ax.SubClassOf: "{} SubClassOf {}",
    ax.DisjointUnion: "{} DisjointUnionOf {}",
    ax.SubPropertyOf: "{} SubPropertyOf {}",
    ax.Domain: "{} Domain {}",
    ax.Range: "{} Range {}",
    ax.Characteristic: "{}: {}",
    ax.HasKey: "{} HasKey {}",
    ax.DatatypeDefinition: "{} EquivalentTo {}",
    ax.ClassAssertion: "{1} Type {0}",
    ax.MissingImport: "Import: <{}>",
    ax.Unreadable: "{}",
    ax.Entailed: "{} (entailed)",
    swrl.PropertyAtom: "{}({}, {})",
    swrl.SameAtom: "sameAs({}, {})",
    swrl.DifferentAtom: "differentFrom({}, {})",
}
_BETWEEN_TWO: dict[type, str] = {
    ax.EquivalentClasses: "EquivalentTo",
    ax.EquivalentProperties: "EquivalentTo",
    ax.DisjointClasses: "DisjointWith",
    ax.DisjointProperties: "DisjointWith",
    ax.InverseProperties: "InverseOf",
    ax.SameIndividual: "SameAs",
    ax.DifferentIndividuals: "DifferentFrom",
}
_COUNTED = (ex.AtLeast, ex.AtMost, ex.Exactly)
_COMPOUND = (ex.And, ex.Or, ex.Not, *get_args(ex.Restriction))
_PLAIN_NAME = re.compile(r"[\w.:-]+")
_FACETS = {"minInclusive": ">=", "minExclusive": ">", "maxInclusive": "<=", "maxExclusive": "<"}
_BARE = {ex.XSD + name for name in ("integer", "decimal", "boolean")}


def render(term: Term) -> str:
    if template := _TEMPLATES.get(type(term)):
        parts = term.parts
        if isinstance(term, _COUNTED) and parts[2] == ex.anything(parts[1]):
            template, parts = template.removesuffix(" {2}"), parts[:2]
        return template.format(*map(_operand if isinstance(term, _COMPOUND) else _part, parts))
    match term:
        case ex.Role(iri, True):
            return f"inverse {_name(iri)}"
        case ex.Named(iri) | ex.Role(iri) | ex.DataRole(iri) | ex.Datatype(iri) | ex.Individual(iri):
            return _name(iri)
        case swrl.Variable(iri):
            return f"?{_name(iri)}"
        case ex.Value():
            return _value(term)
        case ex.And(members) | ex.Or(members):
            return f" {type(term).__name__.lower()} ".join(map(_operand, members))
        case ex.OneOf(members):
            return f"{{{_part(members)}}}"
        case ex.Facets(datatype, limits):
            bounds = (f"{_FACETS.get(local_name(facet), local_name(facet))} {bound}" for facet, bound in limits)
            return f"{datatype}[{', '.join(bounds)}]"
        case ax.Declaration(entity):
            return f"{'Individual' if isinstance(entity, ex.Individual) else 'DataProperty'}: {entity}"
        case ax.PropertyChain(chain, parent):
            return f"{' o '.join(map(render, chain))} SubPropertyOf {parent}"
        case ax.PropertyAssertion(role, subject, target, holds):
            return f"{subject} {'' if holds else 'not '}{role} {target}"
        case swrl.ClassAtom(expression, argument):
            return f"{_operand(expression)}({argument})"
        case swrl.BuiltInAtom(iri, arguments):
            return f"{_name(iri)}({_part(arguments)})"
        case swrl.Rule(body, head):
            return f"Rule: {_part(body)} -> {_part(head)}".strip()
    [group] = term.parts
    if len(group) == 2:
        return f" {_BETWEEN_TWO[type(term)]} ".join(map(render, group))
    return f"{type(term).__name__}: {_part(group)}"


def _part(part: Any) -> str:
    return ", ".join(map(str, part)) if isinstance(part, tuple) else str(part)


def _operand(part: Any) -> str:
    return f"({part})" if isinstance(part, _COMPOUND) else str(part)


def _name(iri: str) -> str:
    name = iri if iri.startswith("_:") else local_name(iri)
    return name if _PLAIN_NAME.fullmatch(name) else repr(name)


def _value(value: ex.Value) -> str:
    quoted = json.dumps(value.text, ensure_ascii=False)
    if value.language:
        return f"{quoted}@{value.language}"
    if value.datatype in _BARE and re.fullmatch(r"[\w.+-]+", value.text):
        return value.text
    return quoted if value.datatype == ex.XSD + "string" else f"{quoted}^^{_name(value.datatype)}"
