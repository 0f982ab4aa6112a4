"""Triples to axioms, after the OWL 2 mapping to RDF graphs, with the spellings of OWL 1, RDFS and SWRL."""

from collections.abc import Iterator
from itertools import chain

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.axioms import Axiom
from regr.graph.expressions import OWL, RDF, RDFS, AnyRole, DataRole, Role, Value, local_name
from regr.graph.swrl import SWRL
from regr.owl.document import LABELS, Document, MalformedError, Node, Triple
from regr.owl.rdf_sorts import ANNOTATIONS
from regr.owl.rdf_terms import CONSTRUCTORS, Terms, is_blank
from regr.owl.triples import TYPE

RESERVED = (OWL, RDF, RDFS, SWRL)
_TRAITS = {f"{OWL}{trait}Property": trait for trait in ax.TRAITS}
_CLASS_TYPES = {OWL + "Class", RDFS + "Class", OWL + "DeprecatedClass"}
_ANNOTATED_TYPES = {OWL + "Ontology", OWL + "Axiom", OWL + "Annotation", SWRL + "Imp"}
# Reserved words that carry no logic, or that are read as part of a larger pattern.
_QUIET_TYPES = {
    *(OWL + name for name in ("Ontology", "Restriction", "Axiom", "Annotation", "DataRange", "DeprecatedProperty")),
    *(OWL + name for name in ("ObjectProperty", "DatatypeProperty", "AnnotationProperty", "OntologyProperty")),
    OWL + "NegativePropertyAssertion",
    *(RDF + "Property", RDF + "List", RDF + "Statement", RDFS + "Datatype", RDFS + "Resource"),
}
_QUIET_VERBS = {
    *ANNOTATIONS,
    *(RDF + name for name in ("first", "rest", "subject", "predicate", "object", "value", "langRange", "reifies")),
    *(OWL + name for name in ("imports", "versionIRI", "onProperty", "onClass", "onDataRange", "onDatatype")),
    *(OWL + name for name in ("assertionProperty", "targetIndividual", "targetValue")),
    *(OWL + name for name in ("annotatedSource", "annotatedProperty", "annotatedTarget")),
}
_GROUPS = {OWL + "AllDisjointClasses", OWL + "AllDisjointProperties", OWL + "AllDifferent"}
_IMPLIED_TYPES = {OWL + "distinctMembers": OWL + "AllDifferent", SWRL + "head": SWRL + "Imp"}
# What a word of OWL looks like when its prefix was not declared, or was declared with https.
_MISSPELT = ("owl:", "rdf:", "rdfs:", *(namespace.replace("http:", "https:") for namespace in RESERVED))
_ON_PROPERTIES = {RDFS + "subPropertyOf", RDFS + "domain", RDFS + "range", OWL + "equivalentProperty"}


def read_axioms(documents: list[Document]) -> Document:
    """Return what the triples of an ontology and its imports say."""
    triples = list(chain.from_iterable(_apart(document, place) for place, document in enumerate(documents)))
    declared = [entity for document in documents for entity in document.entities]
    return _Reader(triples, declared, documents[0].name).read()


def _apart(document: Document, place: int) -> Iterator[Triple]:
    """Keep one file's blank nodes apart from another's."""
    for node, verb, target in document.triples:
        if place:
            node = f"{node}i{place}" if is_blank(node) else node
            target = f"{target}i{place}" if is_blank(target) else target
        yield node, verb, target


class _Reader(Terms):
    def __init__(self, triples: list[Triple], declared: list[ex.Entity], file: str) -> None:
        super().__init__(triples, declared, file)
        self._triples = triples
        self._found = Document(file)

    def read(self) -> Document:
        found = self._found
        for node, verb, target in self._triples:
            if verb in LABELS and isinstance(target, Value):
                found.labels.append((node, target))
            if verb in _IMPLIED_TYPES and _IMPLIED_TYPES[verb] not in self.about[node].get(TYPE, ()):
                verb, target = TYPE, _IMPLIED_TYPES[verb]
            if verb in _QUIET_VERBS or verb.startswith(SWRL):
                continue
            try:
                found.axioms += self._typed(node, target) if verb == TYPE else self._stated(node, verb, target)
            except MalformedError as error:
                found.axioms.append(ax.Unreadable(" ".join(map(_show, (node, verb, target))), str(error)))
        for name, sort in self.sorts.properties.items():
            if isinstance(name, str) and not is_blank(name) and sort != "annotation":
                found.entities.add(Role(name) if sort == "object" else DataRole(name))
        return found

    def _typed(self, node: str, kind: Node) -> Iterator[Axiom]:
        _check_spelling(kind)
        if kind in _CLASS_TYPES:
            if not is_blank(node) and not self.sorts.is_datatype(node):
                self._found.entities.add(ex.Named(node))
        elif kind in (OWL + "NamedIndividual", OWL + "Thing"):
            self._found.entities.add(ex.Individual(node))
        elif kind in _TRAITS:
            if self.sorts.of(node) == "annotation":
                raise MalformedError("an annotation property has no logic")
            trait = _TRAITS[kind]
            yield ax.Characteristic(trait, self.role(node) if trait == "Functional" else self.object_role(node))
        elif kind == OWL + "AllDisjointClasses":
            yield ax.DisjointClasses(tuple(map(self.expression, self._members(node))))
        elif kind == OWL + "AllDisjointProperties":
            yield ax.DisjointProperties(self._alike(*self._members(node)))
        elif kind == OWL + "AllDifferent":
            yield ax.DifferentIndividuals(tuple(map(self.individual, self._members(node))))
        elif kind == SWRL + "Imp":
            body, head = (self.items(self.one(node, SWRL + part)) for part in ("body", "head"))
            yield swrl.Rule(tuple(map(self._atom, body)), tuple(map(self._atom, head)))
        elif isinstance(kind, Value) or not kind.startswith(RESERVED) or kind == OWL + "Nothing":
            yield ax.ClassAssertion(self.expression(kind), self.individual(node))
        elif kind not in _QUIET_TYPES and not kind.startswith(SWRL):
            raise MalformedError(f"{local_name(kind)} has no meaning in OWL 2")

    def _stated(self, node: str, verb: str, target: Node) -> Iterator[Axiom]:
        _check_spelling(verb)
        if not verb.startswith(RESERVED) or verb in ex.TOP_ROLES + ex.BOTTOM_ROLES:
            if self.sorts.of(verb) in ("object", "data") and not self._annotates(node, verb):
                role = self.role(verb)
                yield ax.PropertyAssertion(role, self.individual(node), self.target(role, target))
        elif verb in CONSTRUCTORS:
            if not is_blank(node):
                yield from (self._equate(node, found) for found in self.definitions(node, self.sorts.is_datatype(node)))
        elif verb in (OWL + "members", OWL + "distinctMembers"):
            if verb == OWL + "members" and _GROUPS.isdisjoint(self.about[node].get(TYPE, ())):
                raise MalformedError("it has no type, such as AllDisjointClasses, to say how the members differ")
        elif verb in _ON_PROPERTIES and "annotation" in (self.sorts.of(node), self.sorts.of(target)):
            if self.sorts.of(target) in ("object", "data"):
                raise MalformedError("an annotation property has no logic")
        elif not (verb == OWL + "inverseOf" and is_blank(node)):
            yield self._axiom(node, verb, target)

    def _axiom(self, node: str, verb: str, target: Node) -> Axiom:
        match verb.replace(RDFS, "rdfs:").replace(OWL, ""):
            case "rdfs:subClassOf":
                return ax.SubClassOf(self.expression(node), self.expression(target))
            case "equivalentClass":
                return self._equate(node, self.expression(target, self.sorts.is_datatype(node)))
            case "disjointWith":
                return ax.DisjointClasses((self.expression(node), self.expression(target)))
            case "disjointUnionOf" if self.items(target):
                return ax.DisjointUnion(ex.Named(self.iri(node)), tuple(map(self.expression, self.items(target))))
            case "rdfs:subPropertyOf":
                return ax.SubPropertyOf(*self._alike(node, target))
            case "equivalentProperty":
                return ax.EquivalentProperties(self._alike(node, target))
            case "propertyDisjointWith":
                return ax.DisjointProperties(self._alike(node, target))
            case "inverseOf":
                return ax.InverseProperties((self.object_role(node), self.object_role(target)))
            case "propertyChainAxiom" if self.items(target):
                return ax.PropertyChain(tuple(map(self.object_role, self.items(target))), self.object_role(node))
            case "rdfs:domain":
                return ax.Domain(self.role(node), self.expression(target))
            case "rdfs:range":
                return ax.Range(self.role(node), self.expression(target, self.sorts.of(node) == "data"))
            case "hasKey":
                return ax.HasKey(self.expression(node), tuple(map(self.role, self.items(target))))
            case "sourceIndividual":
                role = self.role(self.one(node, OWL + "assertionProperty"))
                end = self.one(node, OWL + ("targetIndividual" if isinstance(role, Role) else "targetValue"))
                return ax.PropertyAssertion(role, self.individual(target), self.target(role, end), False)
            case "sameAs":
                return ax.SameIndividual((self.individual(node), self.individual(target)))
            case "differentFrom":
                return ax.DifferentIndividuals((self.individual(node), self.individual(target)))
        raise MalformedError(f"{local_name(verb)} has no meaning here in OWL 2")

    def _equate(self, node: str, definition: ex.Expression) -> Axiom:
        if self.sorts.is_datatype(node):
            return ax.DatatypeDefinition(ex.Datatype(self.iri(node)), definition)
        return ax.EquivalentClasses((self.expression(node), definition))

    def _annotates(self, node: str, verb: str) -> bool:
        """What is said of an ontology or an axiom is annotation. So is what an undeclared property says of a term."""
        kinds = self.about[node].get(TYPE, ())
        is_term = node in self.sorts.properties or not _CLASS_TYPES.isdisjoint(kinds)
        return not _ANNOTATED_TYPES.isdisjoint(kinds) or (is_term and verb not in self.sorts.declared)

    def _members(self, node: str) -> list[Node]:
        verb = OWL + ("distinctMembers" if OWL + "distinctMembers" in self.about[node] else "members")
        if not (members := self.items(self.one(node, verb))):
            raise MalformedError("it has no members")
        return members

    def _alike(self, *nodes: Node) -> tuple[AnyRole, ...]:
        roles = tuple(map(self.role, nodes))
        if len(set(map(type, roles))) > 1:
            raise MalformedError("it mixes object and data properties")
        return roles

    def _atom(self, node: Node) -> swrl.Atom:
        facts = self.about[node]
        if SWRL + "builtin" in facts:
            arguments = tuple(map(self._argument, self.items(self.one(node, SWRL + "arguments"))))
            return swrl.BuiltInAtom(self.iri(self.one(node, SWRL + "builtin")), arguments)
        first = self._argument(self.one(node, SWRL + "argument1"))
        for verb, data in ((SWRL + "classPredicate", False), (SWRL + "dataRange", True)):
            if verb in facts:
                return swrl.ClassAtom(self.expression(self.one(node, verb), data), first)
        second, kinds = self._argument(self.one(node, SWRL + "argument2")), facts.get(TYPE, ())
        if SWRL + "SameIndividualAtom" in kinds:
            return swrl.SameAtom(first, second)
        if SWRL + "DifferentIndividualsAtom" in kinds:
            return swrl.DifferentAtom(first, second)
        name = self.one(node, SWRL + "propertyPredicate")
        role = DataRole(self.iri(name)) if SWRL + "DatavaluedPropertyAtom" in kinds else self.role(name)
        return swrl.PropertyAtom(role, first, second)

    def _argument(self, node: Node) -> swrl.Argument:
        if isinstance(node, Value):
            return node
        return swrl.Variable(node) if SWRL + "Variable" in self.about[node].get(TYPE, ()) else ex.Individual(node)


def _check_spelling(word: Node) -> None:
    if isinstance(word, str) and word.startswith(_MISSPELT):
        raise MalformedError(f"<{word}> is no word of OWL: its prefix must stand for a namespace at http://www.w3.org/")


def _show(node: Node) -> str:
    return str(node)[:80] if isinstance(node, Value) else "[...]" if is_blank(node) else local_name(node)
