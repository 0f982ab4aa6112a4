"""A network with one hidden layer, in NumPy so that combining spans never loads torch."""

from zlib import crc32

import numpy as np
from scipy.special import expit

from regr.experts.advice import Arrays, Floats

_HIDDEN = 64
_BATCH = 200
_RATE = 0.002
_MOST_EPOCHS = 60
_MOST_STEPS = 1000


def fit_network(inputs: Floats, targets: Floats, penalty: float) -> Arrays:
    """Return weights that lower the log loss plus `penalty` times half their squares, by Adam."""
    centre, random = inputs.mean(axis=0), np.random.default_rng(0)
    centred = np.column_stack([inputs - centre, np.ones(len(inputs), dtype=inputs.dtype)])
    # A column's first weights depend on its values alone, so the order of the experts does not change the network.
    rows = [np.random.default_rng(crc32(column.tobytes())).normal(0, 0.1, _HIDDEN) for column in centred.T]
    weights = [np.array(rows, np.float32), random.normal(0, 0.17, _HIDDEN).astype(np.float32), np.zeros(1, np.float32)]
    weights[0] *= centred.any(axis=0, keepdims=True).T
    means, squares = ([np.zeros_like(part) for part in weights] for _ in range(2))
    batches = -(-len(inputs) // _BATCH)
    epochs = max(1, min(_MOST_EPOCHS, _MOST_STEPS // batches))
    orders = (random.permutation(len(inputs)) for _ in range(epochs))
    for step, batch in enumerate((part for order in orders for part in np.array_split(order, batches)), 1):
        given = centred[batch]
        hidden = np.maximum(given @ weights[0], 0)
        errors = (expit(hidden @ weights[1] + weights[2]) - targets[batch]).astype(np.float32) / len(batch)
        gradients = [given.T @ (np.outer(errors, weights[1]) * (hidden > 0)), errors @ hidden, errors.sum()]
        rate = _RATE * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step) * min(1, 2 - 2 * (step - 1) / (epochs * batches))
        for part, gradient, mean, square in zip(weights, gradients, means, squares, strict=True):
            gradient = gradient + penalty / len(inputs) * part
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            part -= rate * mean / (np.sqrt(square) + 1e-8)
            part *= np.abs(part) > 1e-12  # the penalty would shrink unused weights into slow subnormal numbers
    return {"centre": centre, "hidden": weights[0], "output": weights[1], "bias": weights[2]}


def network_log_odds(network: Arrays, inputs: Floats) -> Floats:
    hidden = (inputs - network["centre"]) @ network["hidden"][:-1] + network["hidden"][-1]
    return np.asarray(np.maximum(hidden, 0) @ network["output"] + network["bias"])
