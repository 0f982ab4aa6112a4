"""Axioms and expressions as people read them: Manchester syntax with local names or labels."""

import json
import re
from collections.abc import Callable
from typing import Any, TypeAlias, get_args

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.expressions import Term, local_name

Label: TypeAlias = Callable[[str], str | None]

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


def render(term: Term, label: Label | None = None) -> str:
    """Return a term as text. `label` gives the text for an IRI, or None where its local name will do."""
    return _Renderer(label).text(term)


class _Renderer:
    def __init__(self, label: Label | None) -> None:
        self._label = label

    def text(self, part: Any) -> str:
        if isinstance(part, tuple):
            return ", ".join(map(self.text, part))
        if template := _TEMPLATES.get(type(part)):
            parts = part.parts
            if isinstance(part, _COUNTED) and parts[2] == ex.anything(parts[1]):
                template, parts = template.removesuffix(" {2}"), parts[:2]
            return template.format(*map(self._operand if isinstance(part, _COMPOUND) else self.text, parts))
        return self._irregular(part) if isinstance(part, Term) else str(part)

    def _irregular(self, term: Term) -> str:
        text = self.text
        match term:
            case ex.Role(iri, True):
                return f"inverse {self._name(iri)}"
            case ex.Named(iri) | ex.Role(iri) | ex.DataRole(iri) | ex.Datatype(iri) | ex.Individual(iri):
                return self._name(iri)
            case swrl.Variable(iri):
                return f"?{_quoted(local_name(iri))}"
            case ex.Value():
                return self._value(term)
            case ex.And(members) | ex.Or(members):
                return f" {type(term).__name__.lower()} ".join(map(self._operand, members))
            case ex.OneOf(members):
                return f"{{{text(members)}}}"
            case ex.Facets(datatype, limits):
                named = ((local_name(facet), text(bound)) for facet, bound in limits)
                return f"{text(datatype)}[{', '.join(f'{_FACETS.get(name, name)} {bound}' for name, bound in named)}]"
            case ax.Declaration(entity):
                return f"{'Individual' if isinstance(entity, ex.Individual) else 'DataProperty'}: {text(entity)}"
            case ax.PropertyChain(chain, parent):
                return f"{' o '.join(map(text, chain))} SubPropertyOf {text(parent)}"
            case ax.PropertyAssertion(role, subject, target, holds):
                return f"{text(subject)} {'' if holds else 'not '}{text(role)} {text(target)}"
            case swrl.ClassAtom(expression, argument):
                return f"{self._operand(expression)}({text(argument)})"
            case swrl.BuiltInAtom(iri, arguments):
                return f"{self._name(iri)}({text(arguments)})"
            case swrl.Rule(body, head):
                return f"Rule: {text(body)} -> {text(head)}".strip()
        [group] = term.parts
        if len(group) == 2:
            return f" {_BETWEEN_TWO[type(term)]} ".join(map(text, group))
        return f"{type(term).__name__}: {text(group)}"

    def _operand(self, part: Any) -> str:
        return f"({self.text(part)})" if isinstance(part, _COMPOUND) else self.text(part)

    def _name(self, iri: str) -> str:
        return _quoted((self._label and self._label(iri)) or (iri if iri.startswith("_:") else local_name(iri)))

    def _value(self, value: ex.Value) -> str:
        quoted = json.dumps(value.text, ensure_ascii=False)
        if value.language:
            return f"{quoted}@{value.language}"
        if value.datatype in _BARE and re.fullmatch(r"[\w.+-]+", value.text):
            return value.text
        return quoted if value.datatype == ex.XSD + "string" else f"{quoted}^^{self._name(value.datatype)}"


def _quoted(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else repr(name)
