"""The default method: a stacked model of whether each proposal is right. It is not from the thesis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from regr.experts.advice import Arrays, Bools, Candidate, Floats, Ints, Outcome, under, within
from regr.experts.fingerprints import code, mix
from regr.experts.logistic import fit_logistic
from regr.experts.memory import fold_of
from regr.experts.methods.base import BatchMethod, Evidence, Verdict, share_log_odds
from regr.experts.methods.features import Proposals, describe
from regr.experts.methods.trees import fit_trees, tree_log_odds

# Precision is counted among the proposals that match in a token, a label or both. Without the label, what is counted
# is whether the candidate has any label.
_MATCHES = (
    ("phrase", True), ("phrase", False), (None, True), ("shape", False), ("before", False), ("after", False),
    ("before", True), ("first word", True), ("last word", True),
)  # fmt: skip
_SPARSE_PENALTY = 0.7  # as a multiple of the penalty on dense features


@dataclass
class Stack(BatchMethod):
    """The mean log-odds of three models on the same features.

    They are a logistic regression; the product of two more, for whether the candidate has any label and for whether
    it is then this one; and boosted trees.

    Args:
        history: how many of the latest candidates it is fitted on.
        penalty: on the squares of the regressions' weights.
    """

    name = "stack"
    local = False
    merges_copies = overfits = True
    support_width = 1
    history: int = 100_000
    penalty: float = 5.0
    trees: int = 200

    def __post_init__(self) -> None:
        self._require(self.history >= 1 and self.penalty > 0 and self.trees >= 1, "history, penalty and trees above 0")

    def encode(self, candidates: Sequence[Candidate]) -> Arrays:
        return describe(candidates)

    def fit(self, evidence: Evidence, outcome: Outcome) -> None:
        if not len(evidence.advice.proposals[0]):
            return
        proposals = Proposals(evidence)
        right, present = outcome.rewards[evidence.advice.proposals], 1.0 - outcome.vacant[proposals.rows]
        dense = np.column_stack([self._count(proposals, right, present), proposals.dense()])
        keys, values = proposals.sparse()
        vocabulary, uses = np.unique(keys[values != 0], return_counts=True)
        self.state["vocabulary"] = vocabulary[uses > 1]
        sparse = self._indicators(keys, values)
        penalties = self.penalty * np.append(np.ones(dense.shape[1]), np.full(sparse.shape[1], _SPARSE_PENALTY))
        for name, rows, targets in (
            ("right", np.arange(len(right)), right),
            ("present", np.unique(_leaders(proposals)), present),
            ("which", np.flatnonzero(present), right),
        ):
            self.state[name] = fit_logistic(dense[rows], targets[rows], penalties, sparse[rows])
        self.state |= under("trees", fit_trees(dense, right, self.trees))

    def judge(self, evidence: Evidence) -> Verdict:
        proposals = Proposals(evidence)
        if not self.state or not len(proposals.rows):
            return Verdict(share_log_odds(proposals.share)[:, None], None)
        dense = np.column_stack([_precision(*self._counted(proposals), self.state["means"]), proposals.dense()])
        sparse, width = self._indicators(*proposals.sparse()), dense.shape[1]
        right, present, which = (
            dense @ self.state[name][:width] + sparse @ self.state[name][width:]
            for name in ("right", "present", "which")
        )
        label = expit(which)
        label /= np.maximum(np.bincount(proposals.rows, label), 1)[proposals.rows]
        product = logit(np.clip(expit(present)[_leaders(proposals)] * label, 1e-6, 1 - 1e-6))
        trees = tree_log_odds(within("trees", self.state), dense)
        return Verdict(((right + product + trees) / 3)[:, None], None)

    def reasons(self, evidence: Evidence) -> list[list[str]]:
        if not self.state:
            return super().reasons(evidence)
        counts, hits = self._counted(Proposals(evidence))
        titles = ("this phrase with this label was right", "this phrase had a label", "this label was right")
        return [
            [
                f"{title} {hit:.0f} of {count:.0f} times"
                for title, count, hit in zip(titles, *row, strict=False)
                if count
            ]
            for row in zip(counts, hits, strict=True)
        ]

    def _count(self, proposals: Proposals, right: Floats, present: Floats) -> Floats:
        """Keep the counts for each match, and return the features that each proposal gets from the other folds."""
        targets = np.column_stack([right if labelled else present for _, labelled in _MATCHES])
        keys, slots = np.unique(_match_keys(proposals), return_inverse=True)
        slots = slots.reshape(targets.shape)
        folds = fold_of(proposals.advice)[proposals.rows]
        counts, hits = np.zeros(targets.shape), np.zeros(targets.shape)

        def tally(rows: Bools | slice) -> tuple[Floats, Floats]:
            where = slots[rows].ravel()
            return np.bincount(where, minlength=len(keys)) * 1.0, np.bincount(
                where, targets[rows].ravel(), len(keys)
            ) * 1.0

        for fold in np.unique(folds):
            own = folds == fold
            counts[own], hits[own] = (total[slots[own]] for total in tally(~own))
        self.state["counts"], self.state["hits"] = tally(slice(None))
        self.state |= {"matches": keys, "means": targets.mean(axis=0)}
        return _precision(counts, hits, self.state["means"])

    def _counted(self, proposals: Proposals) -> tuple[Floats, Floats]:
        slots, known = _look_up(self.state["matches"], _match_keys(proposals))
        return self.state["counts"][slots] * known, self.state["hits"][slots] * known

    def _indicators(self, keys: Ints, values: Floats) -> csr_array:
        vocabulary = self.state["vocabulary"]
        slots, known = _look_up(vocabulary, keys)
        return csr_array((values[known], (np.nonzero(known)[0], slots[known])), shape=(len(keys), len(vocabulary)))


def _match_keys(proposals: Proposals) -> Ints:
    blank = np.zeros_like(proposals.labels)
    return np.column_stack([
        mix(mix(proposals.tokens[token] if token else blank, code(str(token))), proposals.labels * labelled)
        for token, labelled in _MATCHES
    ])  # fmt: skip


def _precision(counts: Floats, hits: Floats, means: Floats) -> Floats:
    """Return the precision above the mean, drawn to it by two examples; whether ever right; whether only ever wrong."""
    lean = 2 * ((hits + 2 * means) / (counts + 2) - means)
    return np.column_stack([lean, hits > 0, (counts > 0) & (hits == 0)]).astype(np.float32)


def _leaders(proposals: Proposals) -> Ints:
    """Return, for each proposal, the one for the same candidate that has the most backers."""
    order = np.lexsort((proposals.labels, -proposals.share))
    _, first, members = np.unique(proposals.rows[order], return_index=True, return_inverse=True)
    return np.asarray(order[first][members][np.argsort(order)])


def _look_up(ordered: Ints, keys: Ints) -> tuple[Ints, Bools]:
    slots = np.searchsorted(ordered, keys)
    known = slots < len(ordered)
    known[known] = ordered[slots[known]] == keys[known]
    return slots * known, known
