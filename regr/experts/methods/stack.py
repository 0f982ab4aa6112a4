"""The default method: a stacked model of whether each proposal is right. It is not from the thesis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from regr.experts.advice import Arrays, Candidate, Floats, Ints, Outcome, under, within
from regr.experts.logistic import fit_logistic
from regr.experts.methods.base import BatchMethod, Evidence, Verdict, share_log_odds
from regr.experts.methods.features import Proposals, describe
from regr.experts.methods.network import fit_network, network_log_odds
from regr.experts.methods.tallies import fit_tallies, look_up, tally_features, tally_reasons
from regr.experts.methods.trees import fit_trees, tree_log_odds

_SPARSE_PENALTY = 0.7  # as a multiple of the penalty on dense features


@dataclass
class Stack(BatchMethod):
    """The mean probability of four models on the same features.

    They are a logistic regression; the product of two more, for whether the candidate has any label and for whether
    it is then this one; boosted trees; and a small network.

    Args:
        history: how many of the latest candidates it is fitted on.
        penalty: on the squares of the weights of the regressions and the network.
    """

    name = "stack"
    local = False
    merges_copies = overfits = True
    support_width = 1
    history: int = 100_000
    penalty: float = 7.0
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
        tallies, tallied = fit_tallies(proposals, right, present)
        dense = np.column_stack([tallied, proposals.dense()])
        keys, values = proposals.sparse()
        vocabulary, uses = np.unique(keys[values != 0], return_counts=True)
        self.state = under("tallies", tallies) | {"vocabulary": vocabulary[uses > 1]}
        sparse = self._indicators(keys, values)
        penalties = self.penalty * np.append(np.ones(dense.shape[1]), np.full(sparse.shape[1], _SPARSE_PENALTY))
        for name, rows, targets in (
            ("right", np.arange(len(right)), right),
            ("present", np.unique(proposals.leaders), present),
            ("which", np.flatnonzero(present), right),
        ):
            self.state[name] = fit_logistic(dense[rows], targets[rows], penalties, sparse[rows])
        self.state |= under("trees", fit_trees(dense, right, self.trees))
        self.state |= under("network", fit_network(dense, right, self.penalty))

    def judge(self, evidence: Evidence) -> Verdict:
        proposals = Proposals(evidence)
        if not self.state or not len(proposals.rows):
            return Verdict(share_log_odds(proposals.share)[:, None], None)
        dense = np.column_stack([tally_features(within("tallies", self.state), proposals), proposals.dense()])
        sparse, width = self._indicators(*proposals.sparse()), dense.shape[1]
        regressions = (self.state[name] for name in ("right", "present", "which"))
        right, present, which = (dense @ weights[:width] + sparse @ weights[width:] for weights in regressions)
        label = expit(which)
        label /= np.maximum(np.bincount(proposals.rows, label), 1)[proposals.rows]
        product = expit(present)[proposals.leaders] * label
        trees = tree_log_odds(within("trees", self.state), dense)
        network = network_log_odds(within("network", self.state), dense)
        mean = (expit(right) + product + expit(trees) + expit(network)) / 4
        return Verdict(logit(np.clip(mean, 1e-6, 1 - 1e-6))[:, None], None)

    def reasons(self, evidence: Evidence) -> list[list[str]]:
        if not self.state:
            return super().reasons(evidence)
        return tally_reasons(within("tallies", self.state), Proposals(evidence))

    def _indicators(self, keys: Ints, values: Floats) -> csr_array:
        vocabulary = self.state["vocabulary"]
        slots, known = look_up(vocabulary, keys)
        known &= values != 0
        return csr_array((values[known], (np.nonzero(known)[0], slots[known])), shape=(len(keys), len(vocabulary)))
