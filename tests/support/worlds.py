"""Random graphs, and what they mean: every possible world, tested directly against each axiom and formula."""

import operator
from dataclasses import dataclass, field
from itertools import combinations, product

import numpy as np

import regr
from regr.graph import axioms as ax
from regr.graph.expressions import Named, Role
from tests.support.programs import assignments

COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@dataclass
class Case:
    """A graph over one sample. `unary` is [worlds, rows, concepts] and `binary` [worlds, rows, rows, relations]."""

    rng: np.random.Generator
    size: int
    graph: regr.Graph
    concepts: list
    relations: list
    pairs: np.ndarray
    observed: np.ndarray
    unary: np.ndarray
    binary: np.ndarray
    allowed: np.ndarray
    penalty: np.ndarray
    scored_concepts: list = field(default_factory=list)
    scored_relations: list = field(default_factory=list)

    def decoder(self, **options):
        concepts = [self.concepts[k] for k in self.scored_concepts]
        return regr.Decoder(self.graph, concepts, [self.relations[k] for k in self.scored_relations], **options)

    def outputs(self):
        """The scored cells of each consistent world, and what it pays for soft constraints."""
        unary = self.unary[self.allowed][:, :, self.scored_concepts]
        binary = self.binary[self.allowed][:, *self.pairs.T][:, :, self.scored_relations]
        cells = [part.reshape(len(part), part.shape[1] * part.shape[2]) for part in (unary, binary)]
        return np.hstack(cells), self.penalty[self.allowed]

    @property
    def cells(self):
        return self.size * len(self.scored_concepts) + len(self.pairs) * len(self.scored_relations)

    def arguments(self, cells):
        """A call's arguments for one or more samples, each given as a line of cells."""
        cells = np.atleast_2d(cells)
        copies, unary = len(cells), self.size * len(self.scored_concepts)
        shifted = self.pairs + self.size * np.arange(copies)[:, None, None]
        return (
            cells[:, :unary].reshape(copies * self.size, len(self.scored_concepts)),
            shifted.reshape(-1, 2),
            cells[:, unary:].reshape(copies * len(self.pairs), len(self.scored_relations)),
            np.arange(copies).repeat(self.size),
        )

    def decode(self, decoder, cells):
        copies = len(np.atleast_2d(cells))
        return flat(decoder(*self.arguments(cells), observed={"v": np.tile(self.observed, copies)}), copies)


def flat(out, copies=1):
    return np.hstack([part.reshape(copies, part.size // copies) for part in (out.labels, out.pair_labels)])


def random_case(rng, *, formulas, soft=True):
    size, classes, roles = [(1, 8, 0), (2, 6, 0), (2, 2, 2), (2, 4, 1), (3, 1, 1), (3, 4, 0), (4, 3, 0)][
        rng.integers(7)
    ]
    graph = regr.Graph()
    concepts = [regr.Concept(f"c{k}", relation=False, graph=graph) for k in range(classes)]
    relations = [regr.Concept(f"r{k}", relation=True, graph=graph) for k in range(roles)]
    concepts[0].declare("v")
    table = assignments(size * classes + size * size * roles)
    pairs = np.array(list(product(range(size), repeat=2)))
    observed = rng.integers(0, 3, size).astype(float)
    observed[rng.random(size) < 0.1] = np.nan
    case = Case(
        rng,
        size,
        graph,
        concepts,
        relations,
        rng.permutation(pairs[rng.random(len(pairs)) < 0.8]),
        observed,
        table[:, : size * classes].reshape(len(table), size, classes),
        table[:, size * classes :].reshape(len(table), size, size, roles),
        np.ones(len(table), bool),
        np.zeros(len(table)),
        [k for k in rng.permutation(classes) if rng.random() < 0.8],
        [k for k in rng.permutation(roles) if rng.random() < 0.8],
    )
    for _ in range(rng.integers(4 if formulas else 9)):
        case.allowed &= (_relation_axiom if roles and rng.random() < 0.7 else _class_axiom)(case)
    for _ in range(rng.integers(1, 3) if formulas else 0):
        _require(case, soft and rng.random() < 0.25)
    for k, relation in enumerate(relations):
        if rng.random() < 0.3 and k in case.scored_relations:
            graph.close(relation)
            candidate = np.zeros((size, size), bool)
            candidate[*case.pairs.T] = True
            case.allowed &= ~case.binary[:, ~candidate, k].any(1)
    return case


def _class_axiom(case):
    chosen = case.rng.integers(len(case.concepts), size=2)
    (first, second), (one, other) = (case.concepts[k] for k in chosen), (case.unary[..., k] for k in chosen)
    kind = case.rng.integers(4)
    if kind < 2:
        first.is_a(second)
        return (one <= other).all(1)
    if first is second:
        return True
    if kind == 2:
        first.not_a(second)
        return ~(one & other).any(1)
    group = case.rng.permutation(len(case.concepts))[:3]
    case.graph.add([ax.DisjointClasses(tuple(Named(case.concepts[k].iri) for k in group))])
    return (case.unary[..., group].sum(2) <= 1).all(1)


def _relation_axiom(case):
    chosen, end = case.rng.integers(len(case.relations), size=2), case.rng.integers(len(case.concepts))
    (first, second), (one, other) = (Role(case.relations[k].iri) for k in chosen), (case.binary[..., k] for k in chosen)
    concept, member, back = Named(case.concepts[end].iri), case.unary[..., end], one.transpose(0, 2, 1)
    options = [
        (ax.Domain(first, concept), lambda: one <= member[:, :, None]),
        (ax.Range(first, concept), lambda: one <= member[:, None, :]),
        (ax.SubPropertyOf(first, second), lambda: one <= other),
        (ax.InverseProperties((first, second)), lambda: back == other),
        (ax.Characteristic("Symmetric", first), lambda: one == back),
        (ax.Characteristic("Functional", first), lambda: one.sum(2) <= 1),
        (ax.Characteristic("Transitive", first), lambda: (one @ one) <= one),
    ]
    if first != second:
        options += [(ax.DisjointProperties((first, second)), lambda: ~(one & other))] * 2
    axiom, holds = options[case.rng.integers(len(options))]
    case.graph.add([axiom])
    return holds().reshape(len(one), -1).all(1)


@dataclass
class _Meaning:
    """A formula or a term, its value in each world under a binding, its free variables and those it reads `v` of."""

    built: object
    value: object
    free: frozenset
    reads: frozenset = frozenset()

    def bindings(self, case, names, outer):
        for rows in product(range(case.size), repeat=len(names)):
            binding = dict(zip(names, rows, strict=True))
            if not any(name in self.reads and np.isnan(case.observed[row]) for name, row in binding.items()):
                yield outer | binding


def _combined(build, compute, *parts):
    return _Meaning(
        build(*(part.built for part in parts)),
        lambda binding: compute(*(part.value(binding) for part in parts)),
        frozenset().union(*(part.free for part in parts)),
        frozenset().union(*(part.reads for part in parts)),
    )


def _require(case, soft):
    meaning = _formula(case, case.rng.integers(1, 4))
    broken = sum(~meaning.value(binding) * 1 for binding in meaning.bindings(case, sorted(meaning.free), {}))
    weight = case.rng.uniform(0.1, 2) if soft else None
    case.graph.require(meaning.built, weight=weight)
    if soft:
        case.penalty += weight * broken
    else:
        case.allowed &= broken == 0


def _formula(case, depth):
    rng = case.rng
    kind = rng.integers(9) if depth else -1
    if kind < 0:
        return _condition(case) if rng.random() < 0.2 else _atom(case)
    if kind == 0:
        return _combined(operator.invert, operator.invert, _formula(case, depth - 1))
    if kind <= 4:
        build, compute = [
            (operator.and_, operator.and_),
            (operator.or_, operator.or_),
            (lambda one, other: one.implies(other), operator.le),
            (operator.eq, operator.eq),
        ][kind - 1]
        return _combined(build, compute, _formula(case, depth - 1), _formula(case, rng.integers(depth)))
    if kind <= 6:
        return _scoped(case, depth, *[(regr.forall, np.all), (regr.exists, np.any)][kind - 5])
    compare, factor = COMPARISONS[rng.integers(6)], int(rng.choice([1, 1, 2, -1]))
    left = _scoped(case, depth, regr.count, np.sum)
    right = [
        lambda: _constant(rng.choice([0, 1, 1, 2, 1.5])),
        lambda: _property(case),
        lambda: _scoped(case, 1, regr.count, np.sum),
        lambda: _combined(operator.add, lambda one, other: one * 1 + other, _atom(case), _atom(case)),
    ][rng.integers(4)]()
    return _combined(*[lambda one, other: compare(factor * one, other)] * 2, left, right)


def _scoped(case, depth, build, fold):
    body = _formula(case, depth - 1)
    if not body.free:
        body = _atom(case)
    choices = [names for count in (1, 1, 2) for names in combinations(sorted(body.free), count)]
    names = choices[case.rng.integers(len(choices))]
    worlds = len(case.allowed)

    def value(outer):
        values = [np.broadcast_to(body.value(binding), worlds) for binding in body.bindings(case, names, outer)]
        return fold(np.array(values, bool).reshape(-1, worlds), axis=0)

    built = build(*regr.variables(" ".join(names)), body.built)
    return _Meaning(built, value, body.free - set(names), body.reads - set(names))


def _name(case):
    return str(case.rng.choice(["x", "x", "y", "y", "z"]))


def _atom(case):
    if case.relations and case.rng.random() < 0.5:
        k, names = case.rng.integers(len(case.relations)), (_name(case), _name(case))
        concept, table = case.relations[k], case.binary[..., k]
    else:
        k, names = case.rng.integers(len(case.concepts)), (_name(case),)
        concept, table = case.concepts[k], case.unary[..., k]
    built = concept(*regr.variables(" ".join(names)))
    return _Meaning(built, lambda binding: table[:, *(binding[name] for name in names)], frozenset(names))


def _constant(number):
    return _Meaning(number, lambda _: number, frozenset())


def _property(case):
    name = _name(case)
    (variable,) = regr.variables(name)
    return _Meaning(variable["v"], lambda binding: case.observed[binding[name]], frozenset([name]), frozenset([name]))


def _row(name):
    return _Meaning(regr.variables(name)[0], lambda binding: np.int64(binding[name]), frozenset([name]))


def _condition(case):
    compare = COMPARISONS[case.rng.integers(6)]
    if case.rng.random() < 0.4:
        return _combined(compare, compare, _row(_name(case)), _row(_name(case)))
    right = _combined(operator.add, operator.add, _property(case), _constant(1))
    return _combined(compare, compare, _property(case), right if case.rng.random() < 0.7 else _constant(1))
