"""Laying choices out in levels, so that a pass over them is a few gathers and scatters a level."""

from typing import NamedTuple

import numpy as np

from regr.inference.probability.reduction import Reduced
from regr.inference.probability.shape import Shape, numbered
from regr_solvers.arrays import Bools, Floats, Ints, marks, run_starts


class Level(NamedTuple):
    """The nodes of one depth and the edges up from them. Numbers count from 0 in the level, apart from `heads`.

    Attributes:
        free: the unscored nodes that hold just if a node below them does.
        tails, heads, bundle, slot, side: of each edge. Edges share a bundle if they have one choice and one head, and
            a slot if they have one tail and one side.
        share: of each edge, one over the number in its slot.
        bundle_edge: an edge of each bundle.
        none: for each bundle, the log-weight of taking no member.
        slot_tail: each slot's node.
        sides: for each node, its number of slots.
    """

    nodes: slice
    free: Ints
    tails: Ints
    heads: Ints
    bundle: Ints
    slot: Ints
    side: Ints
    share: Floats
    bundle_edge: Ints
    none: Floats
    slot_tail: Ints
    sides: Floats


class Network(NamedTuple):
    """Levels from the top down, over the positions in `nodes`. The head of a root is one past the last position.

    Attributes:
        loopy: whether some choice has heads on several sides, so that one pass is not enough.
    """

    nodes: Ints
    levels: list[Level]
    loopy: bool


def network_of(reduced: Reduced, shape: Shape, kept: Bools) -> Network:
    """Lay out the kept nodes, which are whole parts with no tangle."""
    program, nodes = reduced.program, kept.nonzero()[0]
    nodes = nodes[shape.depth[nodes].argsort(kind="stable")]
    position = np.full(program.size + 1, len(nodes))
    position[nodes] = np.arange(len(nodes))
    roots, edges = nodes[shape.depth[nodes] == 0], kept[program.tails]
    tails = np.concatenate((roots, program.tails[edges]))
    heads = np.concatenate((np.full(len(roots), program.size), program.heads[edges]))
    sides = np.concatenate((shape.choice[roots], shape.side[edges]))
    order = position[tails].argsort(kind="stable")
    tails, heads, sides = tails[order], heads[order], sides[order]
    free = ~reduced.scored & ~marks(program.heads[shape.forced[program.tails]], program.size)

    cuts = np.append(run_starts(shape.depth[nodes]).nonzero()[0], len(nodes))
    edge_cuts, levels = position[tails].searchsorted(cuts), []
    for k, start in enumerate(cuts[:-1]):
        own, up = slice(start, cuts[k + 1]), slice(edge_cuts[k], edge_cuts[k + 1])
        local = position[tails[up]] - start
        bundle, slot = _labels(shape.choice[tails[up]], heads[up]), _labels(local, sides[up])
        bundle_edge, slot_tail = _examples(bundle), local[_examples(slot)]
        levels.append(
            Level(
                own,
                free[nodes[own]].nonzero()[0],
                local,
                position[heads[up]],
                bundle,
                slot,
                numbered(sides[up]),
                1 / np.bincount(slot)[slot],
                bundle_edge,
                np.where(shape.forced[tails[up][bundle_edge]], -np.inf, 0.0),
                slot_tail,
                np.bincount(slot_tail).astype(float),
            )
        )
    return Network(nodes, levels, any(len(level.slot_tail) > len(level.sides) for level in levels))


def _labels(first: Ints, second: Ints) -> Ints:
    """Number the distinct pairs. If all are distinct, each keeps its position, so that nothing needs gathering."""
    labels = numbered(first, second)
    return np.arange(len(labels)) if labels.max() == len(labels) - 1 else labels


def _examples(labels: Ints) -> Ints:
    examples = np.empty(labels.max() + 1, np.int64)
    examples[labels] = np.arange(len(labels))
    return examples
