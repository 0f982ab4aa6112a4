"""Belief propagation over a network. It is exact on trees, and its marginals keep every row on any network.

A node with several heads about the same rows, as a class with two parents, gives each an equal share of its message:
such heads are far from independent. Heads about different rows, as a relation's arguments, are taken to be so.
Tensors are [nodes or edges, copies].
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

from regr.inference.probability.network import Level, Network
from regr_solvers.arrays import Floats, Ints

ROUNDS = 12
DAMPING = 0.3
_TINY = 1e-30
_LEAST_REST = 1e-15  # below this, one minus a sum of float64 probabilities is rounding


class _Rising(NamedTuple):
    """What the pass upward leaves at a level.

    Attributes:
        below: what each free node got from the level below.
        messages: for each edge, that of its bundle: the log of the weight of all that the bundle can take.
        odds: for each edge, the log of the probability of its tail, given its head.
    """

    below: Tensor
    messages: Tensor
    odds: Tensor


def propagate(network: Network, weights: Tensor, *, coherent: bool) -> tuple[Tensor, Tensor]:
    """Return each node's probability, and the log of the partition function summed over the copies.

    Args:
        coherent: keep a node below each of its heads. Otherwise the probabilities are the gradient of the second value.
    """
    given, weights = weights.dtype, weights.double() if network.loopy else weights
    contexts: list[Tensor | None] = [None] * len(network.levels)
    for turn in reversed(range(ROUNDS if network.loopy else 1)):
        log_partition, rising = _up(network, weights, contexts)
        probabilities = torch.ones(len(weights) + 1, weights.shape[1], dtype=weights.dtype)
        reach = probabilities.clone() if any(len(level.free) for level in network.levels) else probabilities
        for depth, (level, found) in enumerate(zip(network.levels, rising, strict=True)):
            above = _take(reach, level.heads)
            beliefs = above * found.odds.exp()
            own = _merged(level, beliefs, probabilities if coherent and not turn else None)
            probabilities[level.nodes] = own
            if reach is not probabilities:  # a free node's children count as if it could hold without them
                free = torch.from_numpy(level.free)
                reach[level.nodes] = own.index_copy(0, free, own[free] / -torch.expm1(-found.below))
            if len(level.slot_tail) > len(level.sides):
                taken = _add(beliefs * _column(level.share, above), level.side, int(level.side.max()) + 1)
                rest = _take((1 - taken).clamp(min=_LEAST_REST).log(), level.side)
                log_partition = log_partition + _overcount(level, rest)
                context = _context(level, (above.clamp(min=_TINY).log() - found.messages - rest).clamp(max=0))
                last = contexts[depth]
                contexts[depth] = context if last is None else context.lerp(last, DAMPING)
    return probabilities[:-1].to(given), log_partition.to(given)


def _up(network: Network, weights: Tensor, contexts: list[Tensor | None]) -> tuple[Tensor, list[_Rising]]:
    totals, rising = torch.cat((weights, weights.new_zeros(1, weights.shape[1]))), []
    for level, context in zip(reversed(network.levels), reversed(contexts), strict=True):
        own, free = totals[level.nodes].clone(), torch.from_numpy(level.free)
        below = own[free].clamp(min=_TINY)
        if len(free):
            own = own.index_copy(0, free, below + (-torch.expm1(-below)).log())
        offers = own if len(level.tails) == len(own) else _take(own, level.tails)
        offers = offers if context is None else offers + context
        messages, odds = _messages(level, offers)
        rising.append(_Rising(below, messages, odds))
        if len(level.bundle_edge) < len(offers):
            heads, messages = level.heads[level.bundle_edge], _take(messages, level.bundle_edge)
            totals.index_add_(0, torch.from_numpy(heads), messages * _column(level.share[level.bundle_edge], own))
        else:
            totals.index_add_(0, torch.from_numpy(level.heads), messages * _column(level.share, own))
    return totals[-1].sum(), rising[::-1]


def _messages(level: Level, offers: Tensor) -> tuple[Tensor, Tensor]:
    """Return `messages` and `odds`, as in `_Rising`."""
    if len(level.bundle_edge) == len(offers):
        messages = softplus(offers, threshold=40)
        return messages, offers - messages
    none = _column(level.none, offers).expand(-1, offers.shape[1])
    bundle = torch.from_numpy(level.bundle)[:, None].expand_as(offers)
    peak = none.scatter_reduce(0, bundle, offers.detach(), "amax")
    # The peak's own 1 is taken out first, since a sum near 1 would round away what a free node needs.
    behind = offers - _take(peak, level.bundle)
    spread = (_add(behind.exp(), level.bundle, len(peak)) + torch.expm1(none - peak)).log1p()
    return _take(peak + spread, level.bundle), behind - _take(spread, level.bundle)


def _merged(level: Level, beliefs: Tensor, probabilities: Tensor | None) -> Tensor:
    """From a belief for each edge to one for each node, below its heads if their `probabilities` are given."""
    if len(beliefs) == len(level.sides):
        return beliefs
    slots = _add(beliefs * _column(level.share, beliefs), level.slot, len(level.slot_tail))
    if probabilities is None:
        return _add(slots, level.slot_tail, len(level.sides)) / _column(level.sides, beliefs)
    caps = torch.minimum(_take(slots, level.slot), _take(probabilities, level.heads))
    tails = torch.from_numpy(level.tails)[:, None].expand_as(caps)
    return caps.new_zeros(len(level.sides), caps.shape[1]).scatter_reduce(0, tails, caps, "amin", include_self=False)


def _context(level: Level, cavities: Tensor) -> Tensor:
    """For each edge, the log of the probability of its tail's heads on other sides, apart from the tail's choice."""
    slots = _add(cavities * _column(level.share, cavities), level.slot, len(level.slot_tail))
    return _take(_add(slots, level.slot_tail, len(level.sides)), level.tails) - _take(slots, level.slot)


def _overcount(level: Level, rest: Tensor) -> Tensor:
    """The Bethe correction: a choice was counted on each of its sides."""
    side = torch.from_numpy(level.side)
    edges = _take(torch.bincount(side), level.side)[:, None]
    return (rest * _column(1 - 1 / level.sides[level.tails], rest) / edges).sum()


def _take(table: Tensor, lines: Ints) -> Tensor:
    return table.index_select(0, torch.from_numpy(lines))


def _add(table: Tensor, owner: Ints, size: int) -> Tensor:
    return table.new_zeros(size, table.shape[1]).index_add_(0, torch.from_numpy(owner), table)


def _column(values: Floats, like: Tensor) -> Tensor:
    return torch.from_numpy(values).to(like.dtype)[:, None]
