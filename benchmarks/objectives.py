"""The constraint loss: what it costs, and what unlabelled sentences do through it.

python benchmarks/objectives.py cost
python benchmarks/objectives.py unlabelled TRAIN DEV TEST
"""

import sys
from itertools import permutations
from pathlib import Path
from random import Random
from statistics import median
from time import process_time

import numpy as np
import torch

import regr
from regr.losses import ConstraintLoss
from regr.program import load_script

ROOT = Path(__file__).resolve().parents[1]
SENTENCES, MENTIONS = 256, 10
LABELLED = 0.1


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


def unlabelled(train, dev, test):
    """Each run ends with its best epoch on dev. An epoch with the unlabelled sentences has ten times the steps."""
    for title, objective, with_rest in (
        ("Labels alone", "independent", False),
        ("Constraint loss on the labelled sentences", "constraints", False),
        ("Constraint loss on all", "constraints", True),
    ):
        results = []
        for seed in range(3):
            program = load_script(ROOT / "programs" / "emr.py", seed)
            Random(seed).shuffle(samples := list(program.read(train)))
            cut = round(len(samples) * LABELLED)
            rest = samples[cut:] if with_rest else None
            program.fit(samples[:cut], dev, unlabelled=rest, objective=objective, seed=seed, epochs=15, patience=None)
            found = program.evaluate(test)
            results.append([100 * found.decoded.entities.f1, 100 * found.decoded.relations.f1, found.raw.violations])
        cells = (f"{np.mean(own):.1f} ({', '.join(f'{x:.3g}' for x in own)})" for own in zip(*results, strict=True))
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    {"cost": cost, "unlabelled": unlabelled}[sys.argv[1]](*sys.argv[2:])
