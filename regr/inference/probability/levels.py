"""Evaluating circuits with tensor operations, for scores that are on a GPU or another device.

This is the LOG semiring of `regr_solvers.circuits.sweeps`, turned sideways. Each sample gets a copy of its circuit, and
all those become one large circuit. A node's *level* is one more than its highest factor's, so a whole level can be done
at once. A score of +inf *demands* its atom. A node's *rank* is the most demands that it can meet, and edges that meet
fewer do not count.

A circuit's *leaves* hold the atoms' scores. Each other node is a sum over its edges, and an edge is the product of two
*factors*, the nodes `left` and `right`. All is done in logarithms. A node that *takes its best* edge has a maximum in
place of the sum. A *job* is a circuit with its `copies`, the samples to run it on, and the `inputs` that lead from the
flat array of scores to its leaves.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from regr.inference.probability.matching import CircuitJob
from regr_solvers.circuits.sweeps import levels_of

MOST_EDGES = 1 << 23  # that are on the device at once
LARGEST_SCORE = 1e30  # sums of these stay finite in float32


class _Merged(NamedTuple):
    """Many circuits as one, on a device.

    Attributes:
        places, leaves: each input's place in the flat scores, and its leaf, [inputs].
        roots, samples: each copy's root, and its sample, [copies].
        node, left, right, takes_best: each edge's node and factors, and whether that node takes its best edge.
        levels: the stretch of the edges for each level, from the lowest.
    """

    nodes: int
    places: Tensor
    leaves: Tensor
    roots: Tensor
    samples: Tensor
    node: Tensor
    left: Tensor
    right: Tensor
    takes_best: Tensor
    levels: list[slice]


def sum_by_levels(jobs: Sequence[CircuitJob], scores: Tensor, samples: int) -> tuple[Tensor, Tensor]:
    """Return each sample's log-partition, and the probability of each place in the flat scores."""
    # Long sums of logarithms lose digits in float32, so CUDA works in float64. Other devices may not have that.
    own_scores = scores.double() if scores.is_cuda else scores
    log_partitions = own_scores.new_zeros(samples)
    probabilities = torch.zeros_like(own_scores)
    for some_jobs in _within_memory(jobs):
        merged = _merged(some_jobs, scores.device)
        values, shares = _sweep_up(merged, own_scores[merged.places])
        log_partitions.index_add_(0, merged.samples, values[merged.roots])
        probabilities.index_add_(0, merged.places, _sweep_down(merged, shares)[merged.leaves])
    return log_partitions, probabilities.to(scores.dtype)


def _sweep_up(merged: _Merged, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """Return each node's value, and each edge's share of its node's weight."""
    is_demanded = inputs == inf
    scores = torch.where(inputs.isinf(), inputs, inputs.clamp(-LARGEST_SCORE, LARGEST_SCORE))
    scores.masked_fill_(is_demanded, 0)
    values = inputs.new_zeros(merged.nodes).index_add_(0, merged.leaves, scores)
    ranks = inputs.new_zeros(merged.nodes).index_add_(0, merged.leaves, is_demanded.to(inputs.dtype))
    ranks.masked_fill_(values == -inf, -inf)
    totals = inputs.new_zeros(merged.nodes)
    shares = inputs.new_empty(len(merged.node))
    for level in merged.levels:
        node = merged.node[level]
        left = merged.left[level]
        right = merged.right[level]
        takes_best = merged.takes_best[level]

        edge_ranks = ranks[left] + ranks[right]
        ranks.scatter_reduce_(0, node, edge_ranks, "amax", include_self=False)
        terms = (values[left] + values[right]).masked_fill(edge_ranks < ranks[node], -inf)
        # A log-sum-exp for each node, taken relative to its best edge so that nothing overflows.
        best = values.scatter_reduce_(0, node, terms, "amax", include_self=False)[node]
        weights = (terms - best).exp().nan_to_num(0).masked_fill(takes_best & (terms < best), 0)
        total = totals.index_add_(0, node, weights)[node].clamp(min=1)
        values[node] = best + total.log().masked_fill(takes_best, 0)
        shares[level] = weights / total
    return values, shares


def _sweep_down(merged: _Merged, shares: Tensor) -> Tensor:
    """Return the probability that a solution passes through each node."""
    flows = shares.new_zeros(merged.nodes).index_fill_(0, merged.roots, 1)
    for level in reversed(merged.levels):
        edge_flows = flows[merged.node[level]] * shares[level]
        flows.index_add_(0, merged.left[level], edge_flows)
        flows.index_add_(0, merged.right[level], edge_flows)
    return flows


def _within_memory(jobs: Sequence[CircuitJob]) -> Iterator[list[CircuitJob]]:
    """Deal the jobs' copies into lists of about MOST_EDGES edges."""
    gathered: list[CircuitJob] = []
    edges = 0
    for job in jobs:
        most_copies = max(MOST_EDGES // job.circuit.edges, 1)
        for first in range(0, len(job.copies.numbers), most_copies):
            numbers = job.copies.numbers[first : first + most_copies]
            gathered.append(job._replace(copies=job.copies._replace(numbers=numbers)))
            edges += len(numbers) * job.circuit.edges
            if edges >= MOST_EDGES:
                yield gathered
                gathered = []
                edges = 0
    if gathered:
        yield gathered


def _merged(jobs: list[CircuitJob], device: torch.device) -> _Merged:
    """Give each copy of each circuit nodes of its own, sort all the edges by level, and move them to the device."""
    nodes = 0
    pieces: dict[str, list[NDArray[Any]]] = defaultdict(list)
    for circuit, inputs, copies in jobs:
        offsets = nodes + circuit.nodes * np.arange(len(copies.numbers))[:, None]
        nodes += circuit.nodes * len(copies.numbers)
        inner = np.arange(len(circuit.takes_best)).repeat(np.diff(circuit.starts))
        node = circuit.leaves + inner
        each_copy = (len(copies.numbers), 1)
        pieces["places"].append(copies.places(inputs))
        pieces["leaves"].append(offsets + inputs.leaf)
        pieces["roots"].append(offsets + circuit.nodes - 1)
        pieces["samples"].append(copies.numbers)
        pieces["node"].append(offsets + node)
        pieces["left"].append(offsets + circuit.left)
        pieces["right"].append(offsets + circuit.right)
        pieces["takes_best"].append(np.tile(circuit.takes_best[inner], each_copy))
        pieces["level"].append(np.tile(levels_of(circuit)[node], each_copy))
    columns = {name: np.concatenate(tables, axis=None) for name, tables in pieces.items()}

    level = columns.pop("level")
    by_level = level.argsort(kind="stable")
    for name in ("node", "left", "right", "takes_best"):
        columns[name] = columns[name][by_level]
    levels = [slice(start, end) for start, end in pairwise(np.bincount(level).cumsum().tolist())]
    on_device = {name: torch.as_tensor(column, device=device) for name, column in columns.items()}
    return _Merged(nodes=nodes, levels=levels, **on_device)
