"""Reading the entities, lists and expressions that nodes of an RDF graph stand for."""

from collections import defaultdict
from collections.abc import Iterable

from regr.graph import expressions as ex
from regr.graph.expressions import OWL, RDF, RDFS, XSD, AnyRole, DataRole, Entity, Expression, Role, Value, local_name
from regr.owl.document import MAX_DEPTH, MAX_UNFOLDING, TOO_DEEP, MalformedError, Node, ReadError, Triple, cardinality
from regr.owl.rdf_sorts import Sorts

_CONNECTIVES: dict[str, type[ex.And | ex.Or]] = {OWL + "intersectionOf": ex.And, OWL + "unionOf": ex.Or}
_QUANTIFIERS: dict[str, type[ex.Some | ex.Only]] = {OWL + "someValuesFrom": ex.Some, OWL + "allValuesFrom": ex.Only}
_CARDINALITIES = {
    OWL + name: kind
    for kind, names in (
        (ex.AtLeast, ("minCardinality", "minQualifiedCardinality")),
        (ex.AtMost, ("maxCardinality", "maxQualifiedCardinality")),
        (ex.Exactly, ("cardinality", "qualifiedCardinality")),
    )
    for name in names
}
_QUALIFIERS = (OWL + "onClass", OWL + "onDataRange")
_RESTRICTIONS = {*_QUANTIFIERS, *_CARDINALITIES, OWL + "hasValue", OWL + "hasSelf"}
CONSTRUCTORS = {
    *_CONNECTIVES,
    *_RESTRICTIONS,
    *(OWL + name for name in ("complementOf", "datatypeComplementOf", "oneOf", "withRestrictions")),
}
ALIASES = {RDFS + "Resource": OWL + "Thing"}


def is_blank(node: Node) -> bool:
    return isinstance(node, str) and node.startswith("_:")


class Terms:
    """An RDF graph, indexed by subject."""

    def __init__(self, triples: list[Triple], declared: Iterable[Entity], file: str) -> None:
        self.about: dict[Node, dict[str, list[Node]]] = defaultdict(dict)
        for node, verb, target in triples:
            self.about[node].setdefault(verb, []).append(target)
        self.sorts = Sorts(triples, declared)
        self._file = file
        self._open: list[Node] = []
        self._allowance = 20_000 + MAX_UNFOLDING * len(triples)

    def one(self, node: Node, verb: str) -> Node:
        self._spend()
        found = set(self.about[node].get(verb, ()))
        if len(found) != 1:
            raise MalformedError(f"it has {len(found) or 'no'} {local_name(verb)} where it needs one")
        return found.pop()

    def items(self, node: Node) -> list[Node]:
        items, seen = [], set()
        while node != RDF + "nil":
            if node in seen:
                raise MalformedError("its list runs in a circle")
            seen.add(node)
            items.append(self.one(node, RDF + "first"))
            node = self.one(node, RDF + "rest")
        return items

    def iri(self, node: Node) -> str:
        if isinstance(node, Value) or is_blank(node):
            raise MalformedError(f"it has {node if isinstance(node, Value) else 'a blank node'} where it needs a name")
        return node

    def individual(self, node: Node) -> ex.Individual:
        if isinstance(node, Value):
            raise MalformedError(f"it has the value {node} where it needs an individual")
        return ex.Individual(node)

    def value(self, node: Node) -> Value:
        if not isinstance(node, Value):
            raise MalformedError(f"it has {local_name(node)} where it needs a data value")
        return node

    def target(self, role: AnyRole, node: Node) -> ex.Individual | Value:
        return self.individual(node) if isinstance(role, Role) else self.value(node)

    def role(self, node: Node) -> AnyRole:
        if is_blank(node):
            return ~self.object_role(self.iri(self.one(node, OWL + "inverseOf")))
        iri = self.iri(node)
        return DataRole(iri) if self.sorts.of(iri) == "data" else Role(iri)

    def object_role(self, node: Node) -> Role:
        role = self.role(node)
        if isinstance(role, DataRole):
            raise MalformedError(f"{role} is a data property, and OWL 2 needs an object property here")
        return role

    def expression(self, node: Node, data: bool = False) -> Expression:
        """Return the class expression, or with `data` the data range, that a node stands for."""
        if not is_blank(node):
            iri = self.iri(node)
            if data:
                return ex.ANY_VALUE if ALIASES.get(iri, iri) == ex.THING.iri else ex.Datatype(iri)
            if self.sorts.is_datatype(iri):
                raise MalformedError(f"it has the datatype {local_name(iri)} where it needs a class")
            return ex.Named(ALIASES.get(iri, iri))
        if node in self._open:
            raise MalformedError("its expression contains itself")
        if len(self._open) >= MAX_DEPTH:
            raise ReadError(self._file, TOO_DEEP)
        self._open.append(node)
        try:
            found = self.definitions(node, data)
        finally:
            self._open.pop()
        if not found:
            raise MalformedError("a blank node in it is no complete expression")
        expression = found[0] if len(found) == 1 else ex.And(tuple(found))
        if ex.is_data(expression) != data and expression not in (ex.THING, ex.NOTHING):
            raise MalformedError("it mixes classes and datatypes")
        return expression

    def definitions(self, node: Node, data: bool) -> list[Expression]:
        """Return each expression that the node's own triples spell out. OWL 1 lets a named class have these."""
        return [
            self._construct(node, verb, target, data)
            for verb, targets in self.about[node].items()
            if verb in CONSTRUCTORS
            for target in dict.fromkeys(targets)
        ]

    def _spend(self) -> None:
        """A blank node is read each time that it is used, so a few that share each other could take for ever."""
        self._allowance -= 1
        if self._allowance < 0:
            cause = f"its shared blank nodes unfold to over {MAX_UNFOLDING} times the file. Give those parts names"
            raise ReadError(self._file, cause)

    def _construct(self, node: Node, verb: str, target: Node, data: bool) -> Expression:
        self._spend()
        if verb in _RESTRICTIONS:
            return self._restriction(node, verb, target)
        if verb in _CONNECTIVES:
            members = tuple(self.expression(item, data) for item in self.items(target))
            if len(members) > 1:
                return _CONNECTIVES[verb](members)
            return members[0] if members else ex.THING if _CONNECTIVES[verb] is ex.And else ex.NOTHING
        if verb == OWL + "oneOf":
            listed = tuple(self.value(item) if data else self.individual(item) for item in self.items(target))
            return ex.OneOf(listed) if listed else ex.Not(ex.ANY_VALUE) if data else ex.NOTHING
        if verb == OWL + "withRestrictions":
            limits = tuple(
                (facet, self.value(bounds[0]))
                for item in self.items(target)
                for facet, bounds in self.about[item].items()
                if facet.startswith((XSD, RDF + "langRange"))
            )
            if not limits:
                raise MalformedError("its datatype restriction has no facet")
            return ex.Facets(ex.Datatype(self.iri(self.one(node, OWL + "onDatatype"))), limits)
        return ex.Not(self.expression(target, data))

    def _restriction(self, node: Node, verb: str, target: Node) -> Expression:
        role = self.role(self.one(node, OWL + "onProperty"))
        data = isinstance(role, DataRole)
        if verb in _QUANTIFIERS:
            return _QUANTIFIERS[verb](role, self.expression(target, data))
        if verb == OWL + "hasValue":
            return ex.HasValue(role, self.target(role, target))
        if verb == OWL + "hasSelf":
            if self.value(target).text not in ("true", "1"):
                raise MalformedError("owl:hasSelf can only be true")
            return ex.HasSelf(self.object_role(self.one(node, OWL + "onProperty")))
        count = cardinality(self.value(target).text)
        qualifier = next((name for name in _QUALIFIERS if name in self.about[node]), None)
        if not qualifier and "qualified" in verb.lower():
            raise MalformedError(f"its {local_name(verb)} has no {local_name(_QUALIFIERS[data])}")
        filler = self.expression(self.one(node, qualifier), data) if qualifier else ex.anything(role)
        return _CARDINALITIES[verb](count, role, filler)
