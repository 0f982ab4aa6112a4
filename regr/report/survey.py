"""One pass of a program over data, for the report's scores and samples."""

from functools import partial
from math import isfinite
from os import PathLike
from pathlib import Path

import torch

from regr.errors import InputError
from regr.program import Program
from regr.program.outcome import Outcome
from regr.program.program import Data
from regr.program.run import with_bar
from regr.report.page import Record
from regr.report.samples import Samples
from regr.sensor.batch import batches


@torch.no_grad()
def survey(program: Program, data: Data, seconds: float) -> Record:
    model, size = program.model, program.settings.batch_size
    file = Path(data).name if isinstance(data, str | PathLike) else ""
    samples, listed = Samples(model.plan, model.targets, seconds, file), list(program.read(data))
    if not listed:
        raise InputError(f"{file or 'The data'} has no samples to report on.")
    keys, evaluation = model.plan.label_keys, None
    given = (sample.get(key) is not None for sample in listed if hasattr(sample, "get") for key in keys)
    if model.plan.labels and (not keys or any(given)):
        evaluation = program.evaluate(listed, watch=partial(samples.add, gold=True)).as_dict()
    else:
        stream = batches(model.plan, listed, size)
        for batch in with_bar(stream, "predicting", -(-len(listed) // size), program.settings):
            samples.add(batch, Outcome(model, batch), gold=False)

    report: Record = samples.record() | {"hasGold": samples.has_gold, "unexplained": samples.unexplained}
    if evaluation and samples.has_gold:
        sides = {side: evaluation[side] for side in ("raw", "decoded")}
        for side, results in sides.items():
            for column, score in zip(report["columns"], results.pop("scores").values(), strict=False):
                column[side] = score
        measures = {name: value for name, value in evaluation["measures"].items() if isfinite(value)}
        report["evaluation"] = sides | {"measures": measures}
    return report
