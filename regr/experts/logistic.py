"""Logistic regression over a few dense columns and many sparse ones."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from regr.experts.advice import Floats

_COMMON = 300  # rows that use a sparse column, from which on its correlations outweigh its penalty
_MOST_COMMON = 300
_SAMPLED = 4000  # rows that estimate the preconditioner's block


def fit_logistic(
    dense: Floats, targets: Floats, penalties: Floats, sparse: csr_array | None = None, offset: Floats | float = 0.0
) -> Floats:
    """Return the weights, dense first, that minimise the log loss plus `penalties` times half their squares.

    Newton's method, whose steps are found by conjugate gradients. The dense columns and the common sparse ones are
    strongly correlated, so they are preconditioned by their whole block of the Hessian, and the rest by its diagonal.
    """
    if not len(dense):
        return np.zeros(len(penalties))
    width = dense.shape[1]
    scattered = csr_array((len(dense), 0)) if sparse is None else sparse
    gathered = scattered.T.tocsr()
    squares, uses = gathered.power(2), np.diff(gathered.indptr)
    common = np.argsort(-uses, kind="stable")[: min((uses >= _COMMON).sum(), _MOST_COMMON)]
    blocked, beside = np.append(np.arange(width), width + common), scattered[:, common]

    def forward(weights: Floats) -> Floats:
        return np.asarray(dense @ weights[:width].astype(dense.dtype) + scattered @ weights[width:])

    def backward(errors: Floats) -> Floats:
        return np.concatenate([errors.astype(dense.dtype) @ dense, gathered @ errors])

    def loss(scores: Floats, weights: Floats) -> float:
        return float((np.logaddexp(0, scores) - targets * scores).sum() + penalties @ weights**2 / 2)

    def newton_step(curvature: Floats, gradient: Floats) -> Floats:
        # Rows are taken in proportion to their curvature, so each stands for an equal share of it.
        share = curvature.sum() / _SAMPLED
        drawn = curvature.cumsum().searchsorted((np.arange(_SAMPLED) + 0.5) * share)
        rows, times = np.unique(drawn, return_counts=True)
        sample = np.hstack([dense[rows], beside[rows].toarray()]) * np.sqrt(times * share)[:, None]
        block = np.linalg.inv(sample.T @ sample + np.diag(penalties[blocked]))
        diagonal = np.append(np.zeros(width), squares @ curvature) + penalties

        def precondition(vector: Floats) -> Floats:
            guess = vector / diagonal
            guess[blocked] = block @ vector[blocked]
            return guess

        size = (len(gradient), len(gradient))
        hessian = LinearOperator(size, lambda v: backward(curvature * forward(v)) + penalties * v, dtype=float)
        return cg(hessian, -gradient, rtol=0.05, maxiter=50, M=LinearOperator(size, precondition, dtype=float))[0]

    weights, scores = np.zeros(len(penalties)), np.zeros(len(dense)) + offset
    for _ in range(50):
        chances = expit(scores)
        gradient = backward(chances - targets) + penalties * weights
        step = newton_step(chances * (1 - chances), gradient)
        gain, change, before, length = -gradient @ step, forward(step), loss(scores, weights), 1.0
        while length > 1e-4 and loss(scores + length * change, weights + length * step) > before - length * gain / 10:
            length /= 2
        weights, scores = weights + length * step, scores + length * change
        if gain < 1e-3:
            break
    return weights
