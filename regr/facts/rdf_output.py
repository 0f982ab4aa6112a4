"""The facts that hold, as RDF.

An entity keeps its IRI. One that has only a name gets an IRI under a base, and its name as a label. Each fact is a
plain triple, and its confidence is on an OWL axiom annotation, as in the RDF that regr writes for predictions.

An *atom* is a fact, and its *key* is that as one integer: `key & keys.low_mask` is its predicate's number, and
`keys.row(key, place)` is an argument's row. A *row* is a node in one sample, and a *node* is an entity or a literal. A
`CodedColumn` is a position for each atom, and the values that those stand for.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from regr.data.rdf import RunDescription
from regr.data.statements import TIMED_OUT
from regr.errors import InputError, RegrError
from regr.facts.problem import FactProblem
from regr.facts.table import CodedColumn, probabilities_of
from regr.graph.expressions import Value
from regr.logic.form import Predicate
from regr.rdf.iris import escape_iri, iri_of, is_absolute
from regr.rdf.namespaces import OWL, RDF_TYPE, RDFS, REGR, XSD
from regr.rdf.terms import literal, literal_of, named_node
from regr.rdf.writing import write_triples
from regr.storage.files import replacing
from regr_solvers.arrays import Bools, Floats, Ints

_TYPE = NamedNode(RDF_TYPE)
_LABEL = NamedNode(RDFS + "label")


class GraphTerms:
    """The RDF terms of some atoms.

    Args:
        keys: the atoms, sorted.
        respelt: by key, the literal to write where it is not the first spelling of its value.

    Attributes:
        namespace: what a plain name is put after. Without a base it is new, so that two files can be merged.
    """

    def __init__(self, problem: FactProblem, keys: Ints, respelt: Mapping[int, Value]) -> None:
        self._problem = problem
        self.namespace = iri_of("", problem.binder.base or f"urn:uuid:{uuid4()}#")
        numbers, predicate = np.unique(keys & problem.keys.low_mask, return_inverse=True)
        self.predicates = [problem.keys.predicates[number] for number in numbers.tolist()]
        is_class = np.array([each.arity == 1 for each in self.predicates], bool)[predicate]
        subjects = problem.keys.row(keys, 0)
        objects = np.where(is_class, subjects, problem.keys.row(keys, 1))
        self._rows, places = np.unique(np.concatenate((subjects, objects)), return_inverse=True)
        self._require_one_sample_each()

        self._nodes = list(map(self._node, self._rows.tolist()))
        terms = list(map(self.term, self.predicates))
        # Each object is a position in one list: the nodes, then the classes, then the respelt literals.
        targets = np.where(is_class, len(self._nodes) + predicate, places[len(keys) :])
        targets[keys.searchsorted(list(respelt))] = len(self._nodes) + len(terms) + np.arange(len(respelt))
        literals = [literal(each.text, each.datatype, each.language) for each in respelt.values()]
        self._columns = (
            CodedColumn(places[: len(keys)], self._nodes),
            CodedColumn(np.where(is_class, len(terms), predicate), [*terms, _TYPE]),
            CodedColumn(targets, [*self._nodes, *terms, *literals]),
        )

    def facts(self) -> Iterator[tuple[Any, Any, Any]]:
        """Yield the three terms of each atom."""
        return zip(*(column.cells() for column in self._columns), strict=True)

    def labels(self) -> Iterator[tuple[Any, Any, Any]]:
        """Yield a label for each entity that has only a name."""
        if self._problem.schema.is_closed_world:
            return  # a shape may forbid it
        binder = self._problem.binder
        for node, term in zip(self._problem.row_node[self._rows].tolist(), self._nodes, strict=True):
            if binder.nodes[node] in binder.plain_names:
                yield term, _LABEL, literal_of(binder.nodes[node])

    def term(self, predicate: Predicate) -> NamedNode:
        """Return the IRI of a class or a property. A trusted fact may have one that is only a name."""
        name = predicate.name
        has_iri = is_absolute(name) and escape_iri(name) == name
        return named_node(name if has_iri else iri_of(name, self.namespace))

    def _node(self, row: int) -> NamedNode | BlankNode | Literal:
        """Return a row's term. Where there are several samples, a plain name gets another IRI in each."""
        problem = self._problem
        node = problem.binder.nodes[problem.row_node[row]]
        if isinstance(node, Value):
            return literal(node.text, node.datatype, node.language)
        if node.startswith("_:"):
            return BlankNode(f"n{row}")
        if node not in problem.binder.plain_names:
            return named_node(node)
        if problem.row_sample[-1] == 0:
            return named_node(iri_of(node, self.namespace))
        return named_node(iri_of(node, f"{self.namespace}sample{problem.row_sample[row]}/"))

    def _require_one_sample_each(self) -> None:
        """Samples are decoded apart, so what two of them say of one IRI need not agree."""
        binder = self._problem.binder
        nodes, counts = np.unique(self._problem.row_node[self._rows], return_counts=True)
        for number in nodes[counts > 1].tolist():
            node = binder.nodes[number]
            if isinstance(node, str) and node not in binder.plain_names and not node.startswith("_:"):
                advice = " Without a base IRI, a plain name is another thing in each sample." if binder.base else ""
                raise InputError(
                    f"{node} is in several samples, and RDF would merge what they say of it. Write a table, or leave "
                    f"out the column of samples, so that all facts are decoded as one graph.{advice}"
                )


def write_graph(
    path: Path, terms: GraphTerms, problem: FactProblem, notes: tuple[Floats, Bools], used: Sequence[str], status: str
) -> None:
    """Write RDF in the syntax of the path's extension.

    Args:
        notes: for each atom, its log-odds or NaN, and whether inference added it.
        used: the names of the input files.
    """
    run = RunDescription(problem.schema.graph)
    own = problem.schema.prefixes
    prefixes = {prefix: iri for prefix, iri in run.prefixes(terms.namespace).items() if iri not in own.values()} | own
    triples = _annotated(terms, problem, notes, run, used, status)
    with replacing(path) as draft, draft.open("wb") as stream:
        write_triples(stream, triples, path.suffix.lower(), prefixes, doubles=REGR + "confidence")


def rdflib_graph(terms: GraphTerms, prefixes: Mapping[str, str]) -> Any:
    """Return the atoms and the labels as an `rdflib.Graph`."""
    try:
        import rdflib
    except ImportError:
        raise RegrError("An rdflib graph needs rdflib: pip install rdflib. `write` makes RDF without it.") from None

    @cache
    def converted(term: Any) -> Any:
        if isinstance(term, Literal):
            is_plain = term.language or term.datatype.value == XSD + "string"
            return rdflib.Literal(term.value, term.language, None if is_plain else term.datatype.value)
        return rdflib.URIRef(term.value) if isinstance(term, NamedNode) else rdflib.BNode()

    graph = rdflib.Graph()
    for prefix, namespace in prefixes.items():
        graph.bind(prefix, namespace)
    for subject, predicate, target in (*terms.facts(), *terms.labels()):
        graph.add((converted(subject), converted(predicate), converted(target)))
    return graph


def _annotated(
    terms: GraphTerms,
    problem: FactProblem,
    notes: tuple[Floats, Bools],
    run: RunDescription,
    used: Sequence[str],
    status: str,
) -> Iterator[Triple]:
    """Yield the whole file: the provenance, the facts, the labels, the annotations and the declarations."""
    yield from run.provenance([Path(name).name for name in used])
    yield from (Triple(*triple) for triple in terms.facts())
    yield from (Triple(*triple) for triple in terms.labels())
    scores, is_added = notes
    for triple, confidence, added in zip(terms.facts(), probabilities_of(scores), is_added.tolist(), strict=True):
        if added or confidence is not None:
            yield from run.annotation(triple, confidence, is_added=added)
    yield from _declarations(terms, problem, terms.predicates)
    yield from run.closing(timed_out=status == TIMED_OUT)


def _declarations(terms: GraphTerms, problem: FactProblem, predicates: Iterable[Predicate]) -> Iterator[Triple]:
    """Without these, a reader that has not loaded the ontology takes the properties for annotations."""
    schema = problem.schema
    for predicate in predicates:
        if predicate.name in schema.datatypes:
            sort = "DatatypeProperty"
        elif schema.graph.with_iri(predicate.name):
            sort = "Class" if predicate.arity == 1 else "ObjectProperty"
        else:
            continue
        yield Triple(terms.term(predicate), _TYPE, NamedNode(OWL + sort))
