"""Tuning a trained model's scores on its dev data.

To tune is to learn how to change the scores before they are decoded, so that the decoded output has the best F1. A
batch's arguments are the decoder's tables, with `true`, `false` and `observed` for what the data fixes.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress, islice
from typing import Any

import numpy as np
import torch

from regr.inference import TimeLimitError
from regr.inference.workload import is_within_workload
from regr.program.decoding.problem import BatchProblem, DecoderTables, score_matrices
from regr.program.inputs.samples import SampleSet, has_weights
from regr.program.model.model import Model
from regr.sensor.batch import Batch, batches
from regr.tuning import TooLittleGoldError, Tuned

MOST_CELLS = 20_000_000  # of dev scores that are held at once. Later samples are not used
TRAINING_SAMPLES = 500  # that the dev data is compared with
FALSE_ALARMS = 1e-4  # the chance that a fair dev set is taken for a skewed one, if its rows are independent
MOST_WORK = 60_000_000  # a few seconds for decoding the dev data once, and tuning does it some fifty times


@torch.no_grad()
def tune_on_dev(model: Model, train: SampleSet, dev: SampleSet, batch_size: int) -> tuple[Tuned | None, str]:
    """Return the tuning, or None if none helps or none can be found, and a line that says which."""
    if has_weights(dev):
        return None, "Not tuned, since the dev data has weights, and tuning would undo them."
    decoder = model.inference.decoder
    arguments = _joined(list(_batch_arguments(model, dev, batch_size)))
    labels = {name: arguments.pop(name) for name in ("gold", "pair_gold")}
    skewed = _skewed_concept(model, train, list(labels.values()), batch_size)
    if skewed:
        return None, f"Not tuned, since {skewed} is far commoner or rarer in the dev data than in the training data."
    if not is_within_workload(decoder, arguments, MOST_WORK):
        return None, "Not tuned, since the dev data is too hard to decode many times."
    try:
        tuned = decoder.tune(**arguments, **labels)
    except TimeLimitError:
        return None, "Not tuned, since time ran out before any consistent output for the dev data was found."
    except TooLittleGoldError:
        return None, "Not tuned, since the dev data has too few labels."
    if tuned.changes_nothing:
        return None, "Tuning does not raise the dev F1, so the learners' own scores are decoded."
    report = tuned.report
    gain = f"Tuned: dev F1 {report.steps[0].f1:.4f} becomes {report.expected:.4f}, by cross-validation."
    return tuned, " ".join([gain, *report.notes])


def _skewed_concept(model: Model, train: SampleSet, dev_labels: list[Any], batch_size: int) -> str | None:
    """Return a concept whose share of the dev rows is unlike that of the training rows, which tuning would learn."""
    from scipy.stats import hypergeom  # it is slow to load

    inference = model.inference
    spread_out = islice(train, 0, None, len(train) // TRAINING_SAMPLES + 1)
    counts = np.zeros((2, len(inference.concepts) + len(inference.relations)))
    for batch in batches(model.plan, spread_out, batch_size):
        gold = _gold(BatchProblem(inference, batch), batch)
        counts += _true_and_known([gold.scores, gold.pair_scores])
    true, known = np.stack((counts, _true_and_known(dev_labels)), axis=1)  # each is [training and dev, concepts]
    shares = true / np.maximum(known, 1)
    # The exact chance of so few or so many among the dev rows. Most concepts of a large hierarchy are rare.
    in_dev = hypergeom(np.maximum(known.sum(axis=0), 1), true.sum(axis=0), known[1])
    is_significant = np.minimum(in_dev.cdf(true[1]), in_dev.sf(true[1] - 1)) < FALSE_ALARMS / true.shape[1]
    # In much data a slight difference is significant too, so the odds must also differ by a factor of 2.
    cross_products = shares * (1 - shares[::-1])
    is_large = cross_products.max(axis=0) > 2 * cross_products.min(axis=0)
    skewed = compress([*inference.concepts, *inference.relations], is_significant & is_large)
    return next((concept.name for concept in skewed), None)


def _true_and_known(tables: list[Any]) -> Any:
    """Count the true labels and the known ones of each column, [2, concepts and relations]."""
    return np.hstack([((table == 1).sum(axis=0), (~np.isnan(table)).sum(axis=0)) for table in tables])


def _gold(problem: BatchProblem, batch: Batch) -> DecoderTables:
    return problem.label_tables({group: group.gold(batch).round().cpu().numpy() for group in problem.inference.groups})


def _batch_arguments(model: Model, dev: SampleSet, batch_size: int) -> Iterator[dict[str, Any]]:
    """Yield the decoder's arguments for each batch, with its gold."""
    inference = model.inference
    cells = 0
    for batch in batches(model.plan, dev, batch_size):
        problem = BatchProblem(inference, batch)
        tables, context = problem.arguments(score_matrices(inference.groups, batch))
        gold = _gold(problem, batch)
        yield tables._asdict() | context | {"gold": gold.scores, "pair_gold": gold.pair_scores}
        cells += tables.scores.size + tables.pair_scores.size
        if cells > MOST_CELLS:
            return


def _joined(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the arguments of several batches as those of one. Each one's rows and samples are numbered on."""
    tables = ("scores", "pair_scores", "gold", "pair_gold")
    joined: dict[str, Any] = {name: np.concatenate([part[name] for part in parts]) for name in tables}
    sizes = [len(part["scores"]) for part in parts]
    starts = np.cumsum(sizes) - sizes
    joined["pairs"] = np.concatenate([part["pairs"] + start for part, start in zip(parts, starts, strict=True)])
    sample_counts = [part["samples"].max(initial=-1) + 1 for part in parts]
    firsts = np.cumsum(sample_counts) - sample_counts
    joined["samples"] = np.concatenate([part["samples"] + first for part, first in zip(parts, firsts, strict=True)])
    for value in ("true", "false"):
        facts = defaultdict(list)
        for part, start in zip(parts, starts, strict=True):
            for concept, rows in part[value].items():
                facts[concept].append(rows + start)
        joined[value] = {concept: np.concatenate(rows) for concept, rows in facts.items()}
    joined["observed"] = {
        name: np.concatenate([part["observed"][name] for part in parts]) for name in parts[0]["observed"]
    }
    return joined
