"""Numbers as symbols: where to cut a sensor's range, and the clusters of numeric actions."""

from collections.abc import Sequence
from itertools import pairwise
from math import floor, inf, log10
from typing import Any

import numpy as np

from regr.errors import InputError
from regr.rules.states import Floats, Indices, column_of, numbers
from regr.rules.symbols import Interval, Symbol

_MOST_CANDIDATES = 512


def cluster_centres(values: Any, most: int) -> Floats:
    """Replace each number by the centre of its cluster, of which there are at most `most` (Section 3.5.3)."""
    given = numbers(column_of(values), "values")
    if most < 1 or not len(given) or np.isnan(given).any():
        raise InputError("Clustering needs at least one cluster, and numbers of which none is missing.")
    clusters = np.searchsorted(cluster_cuts(given, most), given, side="right")
    return (np.bincount(clusters, given) / np.bincount(clusters))[clusters]


def cluster_cuts(values: Floats, most: int) -> list[float]:
    """Run k-means from evenly spaced centres for k = 2, 3, ..., until a cluster stays empty or k is `most`."""
    ordered, cuts = np.sort(values), []
    # Shifted and scaled, so that the sums neither overflow nor lose small differences.
    scaled = ordered / 2 - ordered[:1] / 2
    if not scaled.any():
        return []
    scaled /= scaled[-1]
    sums = np.append(0, scaled.cumsum())
    for count in range(2, most + 1):
        centres, bounds = np.linspace(0, 1, count), np.zeros(count + 1, np.intp)
        for _ in range(300):
            inner = np.searchsorted(scaled, (centres[1:] + centres[:-1]) / 2, side="right")
            if (inner == bounds[1:-1]).all():
                break
            bounds = np.array([0, *inner, len(scaled)])
            sizes = np.diff(bounds)
            centres = np.where(sizes, np.diff(sums[bounds]) / sizes.clip(1), centres)
        if not np.diff(bounds).all():
            break
        cuts = [_roundest(ordered[bound - 1], ordered[bound]) for bound in bounds[1:-1]]
    return cuts


def entropy_cuts(values: Floats, actions: Indices, most: int) -> list[float]:
    """Cut where that tells most about the action, while it pays for itself by Fayyad and Irani's MDL test.

    A sensor that tells nothing alone may do so with others, so it is cut once, at its median.
    """
    distinct = np.unique(ordered := np.sort(values))
    if len(distinct) < 2 or most < 2:
        return []
    starts = distinct
    if len(distinct) > _MOST_CANDIDATES:
        starts = np.unique(ordered[np.arange(_MOST_CANDIDATES) * len(ordered) // _MOST_CANDIDATES])
        starts = distinct[:2] if len(starts) < 2 else starts
    width = int(actions.max()) + 1
    cells = np.searchsorted(starts, values, side="right") * width + actions
    below = np.bincount(cells, minlength=(len(starts) + 1) * width).reshape(-1, width).cumsum(axis=0)
    places: list[int] = []
    offers = [_best_cut(below, 0, len(starts))]
    while len(places) < most - 1 and (offer := max(offers))[0] > 0:
        _, start, place, end = offer
        offers.remove(offer)
        offers += [_best_cut(below, start, place), _best_cut(below, place, end)]
        places.append(place)
    places = places or [1 + int(abs(below[1:-1].sum(axis=1) - len(values) / 2).argmin())]
    above = np.searchsorted(distinct, starts[sorted(places)])
    return [_roundest(distinct[place - 1], distinct[place]) for place in above]


def _best_cut(below: Indices, start: int, end: int) -> tuple[float, int, int, int]:
    """Return the bits that the best cut in a stretch saves, after its own cost, and then start, cut and end."""
    if end - start < 2:
        return -inf, start, start, end
    left, right = below[start + 1 : end] - below[start], below[end] - below[start + 1 : end]
    best = int((_bits(left) + _bits(right)).argmin())
    parts = np.stack([below[end] - below[start], left[best], right[best]])
    bits, sizes, kinds, signs = _bits(parts), parts.sum(axis=1), (parts > 0).sum(axis=1), np.array([1, -1, -1])
    choice = kinds[0] * np.log2(3) + np.log2(1 - 2 * 3.0 ** -kinds[0])
    cost = np.log2(sizes[0] - 1) + choice - signs @ (kinds * bits / sizes)
    return (float(signs @ bits - cost) if kinds[0] > 1 else -inf), start, start + 1 + best, end


def _bits(counts: Indices) -> Floats:
    """Return the entropy of each row of counts, times its total."""
    totals = counts.sum(axis=1)
    return np.asarray(totals * np.log2(totals.clip(1)) - (counts * np.log2(counts.clip(1))).sum(axis=1))


def _roundest(below: float, above: float) -> float:
    """Return a short decimal near the middle, that is over `below` and not over `above`."""
    below, above = float(below), float(above)
    middle, half = below / 2 + above / 2, above / 2 - below / 2
    first = max(-300, -floor(log10(half)) - 1) if half else 0
    near = (round(middle, digits) + 0.0 for digits in range(first, first + 3))
    return next((cut for cut in near if below < cut <= above and abs(cut - middle) <= half / 2), above)


def binned(values: Floats, cuts: Sequence[float]) -> tuple[Indices, list[Symbol]]:
    """Return each number's place among the intervals between the cuts, and those. Missing ones get a symbol too."""
    symbols: list[Symbol] = [Interval(*edges) for edges in pairwise([-inf, *cuts, inf])]
    places = np.searchsorted([*cuts, inf], values, side="right")
    return places, [*symbols, None] if np.isnan(values).any() else symbols
