"""How often proposals like this one were right: precision under kernels that ask for an exact match."""

import numpy as np

from regr.experts.advice import Arrays, Bools, Floats, Ints
from regr.experts.fingerprints import code, mix
from regr.experts.memory import fold_of
from regr.experts.methods.features import Proposals, best_of_the_others

# Proposals match in a token, a label or both. Without the label, what is counted is whether there is any label.
_MATCHES = (
    ("phrase", True), (None, True), ("phrase", False), ("shape", False), ("before", False), ("after", False),
    ("before", True), ("first word", True), ("last word", True),
)  # fmt: skip
_TITLES = ("this phrase with this label was right", "this label was right", "this phrase had a label")
_CONTESTED = 2  # the first matches, on which a proposal is also compared with its rivals


def fit_tallies(proposals: Proposals, right: Floats, present: Floats) -> tuple[Arrays, Floats]:
    """Return the tallies, and the features that each proposal gets from the folds that it is not in."""
    targets = np.column_stack([right if labelled else present for _, labelled in _MATCHES])
    keys, slots = np.unique(_keys(proposals), return_inverse=True)
    slots, folds = slots.reshape(targets.shape), fold_of(proposals.advice)[proposals.rows]

    def tally(rows: Bools | slice) -> Floats:
        where = slots[rows].ravel()
        sums = [np.bincount(where, values, len(keys)) for values in (None, targets[rows].ravel())]
        return np.array(sums, dtype=np.float32)

    apart = np.zeros((2, *targets.shape))
    for fold in np.unique(folds):
        apart[:, folds == fold] = tally(folds != fold)[:, slots[folds == fold]]
    tallies = {"keys": keys, "sums": tally(slice(None)), "means": targets.mean(axis=0)}
    return tallies, _features(proposals, apart, tallies["means"])


def tally_features(tallies: Arrays, proposals: Proposals) -> Floats:
    return _features(proposals, _sums(tallies, proposals), tallies["means"])


def tally_reasons(tallies: Arrays, proposals: Proposals) -> list[list[str]]:
    return [
        [f"{title} {hit:.0f} of {count:.0f} times" for title, count, hit in zip(_TITLES, *row, strict=False) if count]
        for row in zip(*_sums(tallies, proposals), strict=True)
    ]


def look_up(ordered: Ints, keys: Ints) -> tuple[Ints, Bools]:
    """Return the place of each key, or 0, and whether it is there."""
    slots = np.searchsorted(ordered, keys)
    known = slots < len(ordered)
    known[known] = ordered[slots[known]] == keys[known]
    return slots * known, known


def _keys(proposals: Proposals) -> Ints:
    blank = np.zeros_like(proposals.labels)
    return np.column_stack([
        mix(mix(proposals.tokens[token] if token else blank, code(str(token))), proposals.labels * labelled)
        for token, labelled in _MATCHES
    ])  # fmt: skip


def _sums(tallies: Arrays, proposals: Proposals) -> Floats:
    """Return the count and the hits for each match, [2, proposals, matches]."""
    slots, known = look_up(tallies["keys"], _keys(proposals))
    return np.asarray(tallies["sums"][:, slots] * known)


def _features(proposals: Proposals, sums: Floats, means: Floats) -> Floats:
    counts, hits = sums
    lean = 2 * ((hits + 2 * means) / (counts + 2) - means)  # as if two more had been of average precision
    sizes = np.log1p(sums) / 2
    leads = []
    for measure in (lean + 3, sizes[0] + 1, sizes[1] + 1):  # made positive, since 0 stands for no rival
        for own in measure.T[:_CONTESTED]:
            rival = best_of_the_others(proposals.rows, own, proposals.labels)
            leads.append((own - rival) * (rival > 0))
    return np.column_stack([lean, hits > 0, (counts > 0) & (hits == 0), sizes[0], *leads]).astype(np.float32)
