"""What an ontology makes of facts: which class or property a name is, which objects are literals, and the constraints.

A class is a predicate of one row, and a property is a predicate of two. Each literal is a row, so that a data property
is a relation like any other. What a constraint needs to know of a literal is an observed property of its row.

A *row* is a node in one sample, and a *node* is an entity or a literal. A `Theory` is compiled constraints, which are
clauses and counts. A name is *folded* by dropping its letter case and its spacing. *Shapes* are SHACL's.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from regr.data.keys import note
from regr.data.matching import ConceptFinder, folded
from regr.facts.rdf_input import DECLARATIONS
from regr.graph import Graph
from regr.graph import axioms as ax
from regr.graph.expressions import Expression, Individual, Value
from regr.graph.shapes import shape_properties
from regr.graph.syntax import Comparison, Constant, Observed, Requirement
from regr.graph.true_path import is_part_of
from regr.logic import compile_graph
from regr.logic.data_properties import DataProperties, literal_for
from regr.logic.equality import DIFFERENT, SAME
from regr.logic.form import SAMPLE, Clause, Constraint, Predicate, Theory, being
from regr.logic.grounding.clauses import body_of, variables_in
from regr.logic.grounding.counts import free_variables
from regr.logic.ontology.membership import lies_in
from regr.logic.relevance import predicates_of
from regr.logic.shapes import ShapeScope, compile_shapes, target_nodes, warn_of_gaps
from regr.logic.shapes.nodes import NodeTest
from regr.owl.document import Node, is_blank
from regr.rdf.iris import local_name
from regr.rdf.namespaces import DCTERMS, OWL, PROV, RDF_TYPE, RDFS, REGR, SKOS, STANDARD_PREFIXES, XSD

NodeReader: TypeAlias = Callable[[Sequence[Node]], NDArray[Any]]  # gives an observed property's value for each node

TYPE = Predicate(RDF_TYPE, 2)  # stands for "the object is the subject's class"
IS_ENTITY = "is an entity"
_THEORIES_KEPT = 64

# What a table may call the three properties that need no ontology, in folded form.
_BUILT_IN_NAMES = {"a": TYPE, "type": TYPE, "isa": TYPE, "instanceof": TYPE, "sameas": SAME, "differentfrom": DIFFERENT}
# These only describe things, so their facts hold by their scores alone, whether or not the ontology declares them.
_DESCRIPTIVE_PROPERTIES = {
    *(RDFS + name for name in ("label", "comment", "seeAlso", "isDefinedBy")),
    *(SKOS + name for name in ("prefLabel", "altLabel", "hiddenLabel", "definition", "note")),
}
_DC_ELEMENTS = "http://purl.org/dc/elements/1.1/"
_DESCRIPTIVE_NAMESPACES = (_DC_ELEMENTS, DCTERMS, PROV, REGR)
_DESCRIPTIVE_PREFIXES = {"skos": SKOS, "dc": _DC_ELEMENTS, "dcterms": DCTERMS, "prov": PROV}
_UNIVERSAL_CLASSES = (OWL + "Thing", OWL + "NamedIndividual", RDFS + "Resource", *DECLARATIONS)


class FactSchema:
    """The vocabulary and the constraints of one ontology.

    Args:
        mapping: the class or property for each other name that the facts use.
        prefixes: the namespace of each prefix that the facts may use.
        requirements: constraints to add to the graph's own.
        for_check: the facts are to be checked, and not decoded.

    Attributes:
        datatypes: by the IRI of each data property, the datatypes to try for a text that is given as its value.
        in_shapes: the IRIs of the properties that shapes mention. It is for those to say what values each may have.
        individuals: the IRIs of the ontology's named individuals.
        required_nodes: those that have a row in each sample, whether or not a fact mentions them.
        readers: by name, how to find each observed property that the constraints read. `theory` adds to them.
        node_tests: the same, for the properties that say whether a node passes a shape's test.
        is_closed_world: whether constraints are about the very triples that come out. Any IRI is then admitted,
            two spellings of one value are two literals, and every true atom is written.
    """

    def __init__(
        self,
        graph: Graph,
        mapping: Mapping[str, str] | None = None,
        prefixes: Mapping[str, str] | None = None,
        requirements: Iterable[Requirement] = (),
        *,
        for_check: bool = False,
    ) -> None:
        self.graph = graph
        self.for_check = for_check
        snapshot = graph.snapshot()
        self.required_nodes = target_nodes(snapshot.shapes)
        self.snapshot = replace(snapshot, requirements=[*snapshot.requirements, *requirements])
        own_prefixes = {prefix: iri for prefix, iri in graph.names.aliases.prefixes.items() if prefix}
        self.prefixes = {**STANDARD_PREFIXES, **_DESCRIPTIVE_PREFIXES, **own_prefixes, **(prefixes or {})}
        self.is_closed_world = bool(snapshot.shapes)
        self._has_closed_shape = any(node.values("closed") for shape in snapshot.shapes for node in shape.nested())
        self.node_tests: dict[str, NodeTest] = {}
        self.readers: dict[str, NodeReader] = {IS_ENTITY: _are_entities}
        self._theories: dict[tuple[frozenset[str], frozenset[str]], Theory] = {}

        declared = [axiom.entity for axiom in snapshot.axioms if isinstance(axiom, ax.Declaration)]
        self.individuals = [entity.iri for entity in declared if isinstance(entity, Individual)]
        if self.is_closed_world:  # a blank node of the ontology's file is none of the data's
            self.individuals = [iri for iri in self.individuals if not is_blank(iri)]
        data_properties = DataProperties(snapshot.axioms)
        self._definitions = data_properties.definitions
        self.datatypes = data_properties.datatypes
        self.in_shapes = shape_properties(snapshot.shapes)
        for iri, datatypes in self.in_shapes.items():
            is_relation = any(concept.is_relation for concept in graph.with_iri(iri))
            if datatypes is not None and not is_relation:
                self.datatypes[iri] = [
                    *self.datatypes.get(iri, ()),
                    *(each for each in datatypes if each.startswith(XSD)),
                ]
        self._data_properties = {folded(local_name(iri)): iri for iri in self.datatypes}
        self._data_properties |= {iri: iri for iri in self.datatypes}

        # The finder knows no data property, so names that are mapped to one are kept here.
        meanings = dict(mapping or {})
        for name, meaning in list(meanings.items()):
            data_property = self._data_property(meaning)
            if data_property:
                self._data_properties[folded(name)] = data_property
                del meanings[name]
        self.finder = ConceptFinder(graph, meanings)

    def fresh(self) -> "FactSchema":
        """Return a copy for one set of facts. It shares the indexes and what was compiled, and nothing that changes."""
        other = copy(self)
        other.readers = dict(self.readers)
        other.node_tests = dict(self.node_tests)
        return other

    def expanded(self, text: str) -> str:
        """Return the IRI that a prefixed name or an `<IRI>` stands for, and any other text as it is."""
        if text.startswith("<") and text.endswith(">") and ":" in text and " " not in text:
            return text[1:-1]
        prefix, colon, rest = text.partition(":")
        if colon and prefix in self.prefixes and " " not in rest and not rest.startswith("//"):
            return self.prefixes[prefix] + rest
        return text

    def property_of(self, text: str) -> Predicate | None:
        """Return the property that a predicate's text names, TYPE for one that gives a class, or None."""
        iri = self.expanded(text)
        for built_in in (TYPE, SAME, DIFFERENT):
            if iri == built_in.name:
                return built_in
        if text in ("a", "type"):
            return TYPE
        return self.own_property(text) or _BUILT_IN_NAMES.get(folded(text)) or self._descriptive(iri)

    def own_property(self, text: str) -> Predicate | None:
        """Return the ontology's object property or data property that a text names."""
        for spelling in self._spellings(text):
            relation = self.finder.find(spelling, relation=True)
            iri = relation.iri if relation else self._data_property(spelling)
            if iri:
                return Predicate(iri, 2)
        return None

    def class_of(self, text: str) -> Predicate | None:
        """Return the class that a text names, or None."""
        for spelling in self._spellings(text):
            concept = self.finder.find(spelling)
            if concept:
                return Predicate(concept.iri, 1)
        iri = self.expanded(text)
        is_admitted = self._is_for_shapes(iri) or iri in _UNIVERSAL_CLASSES
        return Predicate(iri, 1) if is_admitted else None

    def takes_literals(self, predicate: Predicate) -> bool | None:
        """Whether a property's objects are literals or entities, or None if they may be either."""
        if predicate.name in self.in_shapes and predicate.name not in self.datatypes:
            return None
        if predicate.name in self.datatypes:
            return True
        is_object_property = predicate in (SAME, DIFFERENT) or self.graph.with_iri(predicate.name)
        return False if is_object_property else None

    def literal(self, predicate: Predicate, text: str) -> Value:
        """Return the literal that a table's text is as a value of a property."""
        return literal_for(text, self.datatypes.get(predicate.name, [XSD + "string"]))

    def theory(self, predicates: Iterable[Predicate], individuals: Iterable[str], *, has_literals: bool) -> Theory:
        """Compile the constraints that can bear on some facts.

        Args:
            predicates: those that the facts have.
            individuals: the IRIs of the ontology's individuals that are rows.
            has_literals: whether any row is a literal.
        """
        given = list(predicates)
        obsolete = self.graph.names.aliases.obsolete_note(predicate.name for predicate in given)
        if obsolete:
            note(obsolete)
        linking = frozenset(predicate.name for predicate in given if predicate.arity == 2)
        if any(map(is_part_of, linking)):  # things that are parts of each other are instances
            self.snapshot = replace(self.snapshot, axioms=self.graph.row_axioms(linking))
        about = frozenset({*(predicate.name for predicate in given), *individuals})
        theory = self._compiled(about, linking)
        for name, data_range in theory.data_ranges.items():
            self.readers[name] = partial(_lie_within, data_range, self._definitions)
        if has_literals:
            theory.constraints = list(map(_sparing_literals, theory.constraints))
        if self.snapshot.shapes:
            self._add_shapes(theory, given)
        return theory

    def _compiled(self, about: frozenset[str], linking: frozenset[str]) -> Theory:
        """Return the theory of the snapshot's axioms, as a copy that the caller may add to.

        Compiling walks the whole ontology, so the latest few are kept. `linking` has a part in which axioms there are.
        """
        key = (about, linking)
        theory = self._theories.pop(key, None)
        if theory is None:
            theory = compile_graph(replace(self.snapshot, shapes=()), about, with_values=True)
        self._theories[key] = theory  # it goes to the end, so the first is the least recently used
        if len(self._theories) > _THEORIES_KEPT:
            del self._theories[next(iter(self._theories))]
        return Theory(**{name: copy(part) for name, part in vars(theory).items()})

    def _add_shapes(self, theory: Theory, given: list[Predicate]) -> None:
        """Compile the shapes into the theory, and keep what they need to know of each node."""
        # These only say which row is which individual, so no shape is to see them.
        markers = set(map(being, self.individuals))
        implied = predicates_of(theory.constraints)
        declared = {each for each in implied if each.name in self.datatypes or self.graph.with_iri(each.name)}
        scope = ShapeScope(set(given), declared.union(given) - markers, is_checking=self.for_check)
        warn_of_gaps(compile_shapes(self.snapshot.shapes, theory, scope))
        self.readers |= scope.readers
        self.node_tests |= scope.tests

    def _spellings(self, text: str) -> Iterator[str]:
        """Yield the texts to look up for a name. With a prefix that nothing declares, the rest must do."""
        iri = self.expanded(text)
        yield text
        if iri != text:
            yield iri
        elif ":" in text and "://" not in text:
            yield text.partition(":")[2]

    def _data_property(self, name: str) -> str | None:
        return self._data_properties.get(name) or self._data_properties.get(folded(name))

    def _descriptive(self, iri: str) -> Predicate | None:
        """Return a property that the ontology need not declare, such as rdfs:label, or None for any other."""
        is_descriptive = iri in _DESCRIPTIVE_PROPERTIES or iri.startswith(_DESCRIPTIVE_NAMESPACES)
        return Predicate(iri, 2) if is_descriptive or self._is_for_shapes(iri) else None

    def _is_for_shapes(self, iri: str) -> bool:
        """Shapes let a graph have any other term. But an unknown plain name is a slip, unless they are to judge it."""
        return self.is_closed_world and (":" in iri or self._has_closed_shape)


def _are_entities(nodes: Sequence[Node]) -> NDArray[Any]:
    return np.array([isinstance(node, str) for node in nodes], np.int8)


def _lie_within(data_range: Expression, definitions: Mapping[str, Expression], nodes: Sequence[Node]) -> NDArray[Any]:
    """Return 1 or 0 for whether each node is in a data range, masked for an entity or where that is unknown."""
    answers = [lies_in(node, data_range, definitions) if isinstance(node, Value) else None for node in nodes]
    is_unknown = [answer is None for answer in answers]
    return np.ma.MaskedArray(np.array([answer is True for answer in answers], np.int8), is_unknown)


def _sparing_literals(constraint: Constraint) -> Constraint:
    """Keep what is said of everything, such as "each thing is a Place or a Person", from the rows of literals."""
    if isinstance(constraint, Clause):
        variables = variables_in((literal.variables for literal in constraint.literals), constraint.conditions)
        premises = body_of(constraint)
    elif isinstance(constraint.bound, int) and constraint.bound >= 0:
        return constraint  # a row of which nothing is true cannot break it
    else:
        variables = free_variables(constraint)
        premises = [literal for literal in constraint.unless if not literal.positive]
    # A variable of a premise needs no guard: it takes only the rows of which that premise holds.
    bound = {SAMPLE, *(variable for literal in premises for variable in literal.variables)}
    guards = [Comparison("==", Observed(name, IS_ENTITY), Constant(1)) for name in variables if name not in bound]
    return constraint._replace(conditions=(*constraint.conditions, *guards))
