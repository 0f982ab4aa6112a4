"""Telling object, data and annotation properties apart in RDF, where many files leave it unsaid."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, TypeAlias

from regr.graph.axioms import TRAITS
from regr.graph.expressions import OWL, RDF, RDFS, XSD, DataRole, Datatype, Entity, Role, Value
from regr.graph.swrl import SWRL
from regr.owl.document import Node, Triple
from regr.owl.triples import TYPE

Sort: TypeAlias = Literal["object", "data", "annotation"]

_DATATYPES = {
    *(RDF + name for name in ("PlainLiteral", "XMLLiteral", "langString", "HTML", "JSON")),
    *(RDFS + "Literal", OWL + "real", OWL + "rational"),
}
ANNOTATIONS = {
    *(RDFS + name for name in ("label", "comment", "seeAlso", "isDefinedBy")),
    *(OWL + name for name in ("versionInfo", "deprecated", "priorVersion")),
    *(OWL + name for name in ("backwardCompatibleWith", "incompatibleWith")),
}
# Where a property has several of these types, the first wins.
_DECLARATIONS: dict[str, Sort] = {
    OWL + "ObjectProperty": "object",
    OWL + "DatatypeProperty": "data",
    **{f"{OWL}{trait}Property": "object" for trait in TRAITS if trait != "Functional"},
    OWL + "AnnotationProperty": "annotation",
    OWL + "OntologyProperty": "annotation",
}
_KIN = {RDFS + "subPropertyOf", OWL + "equivalentProperty", OWL + "propertyDisjointWith"}
_BUILT_FROM = {OWL + name for name in ("unionOf", "intersectionOf", "oneOf", "onDatatype", "datatypeComplementOf")}
_PREDICATING = {OWL + "onProperty", SWRL + "propertyPredicate"}
_LISTING = {OWL + "propertyChainAxiom", OWL + "hasKey"}
_FILLERS = {OWL + name for name in ("someValuesFrom", "allValuesFrom", "hasValue", "onClass", "onDataRange")}
_ABOUT_PROPERTIES = {RDFS + "domain", RDFS + "range", OWL + "inverseOf", OWL + "propertyChainAxiom", *_KIN}


def is_standard_datatype(iri: str) -> bool:
    return iri.startswith(XSD) or iri in _DATATYPES


def _listed_properties(triples: list[Triple]) -> Iterator[Node]:
    """Yield the members of chains, keys and groups of disjoint properties."""
    groups = {node for node, _, target in triples if target == OWL + "AllDisjointProperties"}
    cells = [end for node, verb, end in triples if verb in _LISTING or (node in groups and verb == OWL + "members")]
    first, rest = (
        {node: end for node, verb, end in triples if verb == part} if cells else {}
        for part in (RDF + "first", RDF + "rest")
    )
    for cell in cells:
        while isinstance(cell, str) and cell in first:
            yield first.pop(cell)
            cell = rest.get(cell, "")


class Sorts:
    """The sort of each property: as declared, or else as its range, its values or its kin show."""

    def __init__(self, triples: list[Triple], declared: Iterable[Entity]) -> None:
        typed: dict[Node, list[str]] = defaultdict(list)
        for node, verb, target in triples:
            if verb == TYPE:
                typed[target].append(node)
        self._datatypes: set[Node] = {*typed[RDFS + "Datatype"], *typed[OWL + "DataRange"]}
        self.properties: dict[Node, Sort] = dict.fromkeys(ANNOTATIONS, "annotation")
        self.properties |= {OWL + "topDataProperty": "data", OWL + "bottomDataProperty": "data"}
        self.properties |= {OWL + "topObjectProperty": "object", OWL + "bottomObjectProperty": "object"}
        for entity in sorted(
            (entity for entity in declared if isinstance(entity, Role | DataRole | Datatype)), key=repr
        ):
            if isinstance(entity, Datatype):
                self._datatypes.add(entity.iri)
            else:
                self.properties[entity.iri] = "object" if isinstance(entity, Role) else "data"
        # A property that an axiom restricts is more than an annotation, whatever it is declared to be.
        logical = {*(target for _, verb, target in triples if verb in _PREDICATING), *_listed_properties(triples)}
        for declaration, sort in _DECLARATIONS.items():
            for node in typed[declaration]:
                if sort != "annotation" or node not in logical:
                    self.properties.setdefault(node, sort)
        self.declared = set(self.properties)
        self._find_data_ranges(triples)
        self._infer(triples, [*typed[RDF + "Property"], *typed[OWL + "FunctionalProperty"], *logical])

    def of(self, node: Node) -> Sort | None:
        return self.properties.get(node)

    def is_datatype(self, node: Node) -> bool:
        return node in self._datatypes or (isinstance(node, str) and is_standard_datatype(node))

    def _find_data_ranges(self, triples: list[Triple]) -> None:
        """A blank node with no type is a data range if it starts from a datatype or a value."""
        firsts = {node: target for node, verb, target in triples if verb == RDF + "first"}
        for node, verb, target in triples:
            if verb in _BUILT_FROM and node.startswith("_:"):
                start = firsts.get(target, target) if isinstance(target, str) else ""
                if isinstance(start, Value) or self.is_datatype(start):
                    self._datatypes.add(node)

    def _infer(self, triples: list[Triple], used: list[Node]) -> None:
        kin: dict[Node, list[Node]] = defaultdict(list)
        restricted = {node: target for node, verb, target in triples if verb == OWL + "onProperty"}
        denying_values = {node for node, verb, _ in triples if verb == OWL + "targetValue"}
        valuing = {node for node, _, target in triples if target == SWRL + "DatavaluedPropertyAtom"}
        for node, verb, target in triples:
            if verb == RDFS + "range" or (verb in _FILLERS and node in restricted):
                is_data = isinstance(target, Value) or self.is_datatype(target)
                self.properties.setdefault(restricted.get(node, node), "data" if is_data else "object")
            if verb == OWL + "assertionProperty":
                self.properties.setdefault(target, "data" if node in denying_values else "object")
            if verb == SWRL + "propertyPredicate" and node in valuing:
                self.properties.setdefault(target, "data")
            if verb in _ABOUT_PROPERTIES:
                used += [node, target] if verb in _KIN or verb == OWL + "inverseOf" else [node]
            if verb in _KIN:
                kin[node].append(target)
                kin[target].append(node)
        # Annotation spreads last: `name subPropertyOf rdfs:label` leaves room for a better clue.
        for sorts in (("object", "data"), ("annotation",)):
            known = [node for node in kin if self.of(node) in sorts]
            for settled in known:
                fresh = [other for other in kin[settled] if other not in self.properties]
                self.properties |= dict.fromkeys(fresh, self.properties[settled])
                known += fresh
        unknown = {node for node in used if node not in self.properties}
        valued = {verb for _, verb, target in triples if verb in unknown and isinstance(target, Value)}
        self.properties |= {node: "data" if node in valued else "object" for node in unknown}
