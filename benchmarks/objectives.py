"""What the constraint loss costs, and what unlabelled sentences add.

python benchmarks/objectives.py cost
python benchmarks/objectives.py unlabelled TRAIN DEV TEST
"""

import sys
from contextlib import nullcontext
from itertools import permutations
from pathlib import Path
from random import Random
from statistics import median
from time import process_time
from unittest.mock import patch

import numpy as np
import torch

import regr
from regr.losses import ConstraintLoss
from regr.program import load_script
from regr.sensor.batch import Batch

ROOT = Path(__file__).resolve().parents[1]
SENTENCES, MENTIONS = 256, 10
LABELLED = 0.1
EPOCHS_ALONE = 44  # about as many steps as the other run takes
EPOCHS_WITH_REST = 10


def cost():
    graph = regr.load_ontology(ROOT / "ontologies" / "emr.owl")
    loss = ConstraintLoss(regr.Decoder(graph, ["people", "organization", "location", "other"]))
    pairs = (np.array(list(permutations(range(MENTIONS), 2))) + MENTIONS * np.arange(SENTENCES)[:, None, None]).reshape(
        -1, 2
    )
    torch.manual_seed(0)
    scores = torch.randn(SENTENCES * MENTIONS, 4, requires_grad=True)
    pair_scores, times = torch.randn(len(pairs), 5, requires_grad=True), []
    for _ in range(30):
        started = process_time()
        loss(scores, pairs, pair_scores).backward()
        times.append(process_time() - started)
    print(f"Forward and backward: {median(times) / SENTENCES * 1e6:.0f} µs a sentence of {MENTIONS} mentions")


def trained(train, dev, seed, *, with_rest):
    """Return emr.py at its best epoch on dev, and tuned. It has the labels of a random tenth of the sentences."""
    program = load_script(ROOT / "programs" / "emr.py", seed)
    samples = list(program.read(train))
    Random(seed).shuffle(samples)
    cut = round(len(samples) * LABELLED)
    rest = samples[cut:] if with_rest else None
    epochs = EPOCHS_WITH_REST if with_rest else EPOCHS_ALONE
    program.fit(samples[:cut], dev, unlabelled=rest, seed=seed, epochs=epochs, patience=None)
    return program


def with_word_dropout():
    """Return a context in which every training drops words. That is the part of self-training that needs no samples."""
    whenever_training = property(lambda batch: batch.training, lambda batch, _: None)
    return patch.object(Batch, "drops_words", whenever_training, create=True)


def unlabelled(train, dev, test):
    """Print the F1 of entities and of relations, on dev and then on test, and the seconds that training takes."""
    for title, with_rest, context in (
        ("Labels alone", False, nullcontext),
        ("Labels alone, with word dropout", False, with_word_dropout),
        ("Self-training on the other 90%", True, nullcontext),
    ):
        results = []
        for seed in range(3):
            started = process_time()
            with context():
                program = trained(train, dev, seed, with_rest=with_rest)
            seconds = process_time() - started
            sides = [program.evaluate(data).decoded for data in (dev, test)]
            scores = [100 * score.f1 for side in sides for score in (side.entities, side.relations)]
            results.append([*scores, seconds])
        cells = (f"{np.mean(own):.1f} ({min(own):.1f} to {max(own):.1f})" for own in zip(*results, strict=True))
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    {"cost": cost, "unlabelled": unlabelled}[sys.argv[1]](*sys.argv[2:])
