"""Spans that must not overlap, as a constraint for the decoder."""

from collections.abc import Sequence

import numpy as np

from regr.experts.advice import Bools, Floats, Ints
from regr.graph import Concept, forbid_overlaps
from regr.inference import Decoder


class Overlaps:
    """Picks the spans of greatest total gain among which no two overlap."""

    def __init__(self) -> None:
        span = Concept("span")
        span.declare("start", "end")
        forbid_overlaps(span)
        self._decoder = Decoder(span.graph, concepts=[span])

    def settle(self, texts: Ints, bounds: Sequence[tuple[int, int]], gains: Floats) -> Bools:
        if not len(texts):
            return np.zeros(0, dtype=bool)
        starts, ends = np.array(bounds).T
        shift = texts * (ends.max() + 1)
        order = np.argsort(starts + shift, kind="stable")
        # Each run of spans that touch is a sample of its own, so that a long text does not pair all its spans.
        gaps = (starts + shift)[order][1:] >= np.maximum.accumulate((ends + shift)[order])[:-1]
        observed = {"start": starts[order], "end": ends[order]}
        decoded = self._decoder(gains[order, None], samples=np.cumsum(np.append(0, gaps)), observed=observed)
        return np.asarray(decoded.labels[np.argsort(order), 0])
