"""A program's training step and prediction, beside its encoder alone, on a GPU if there is one.

    python benchmarks/beside_encoder.py programs/emr_transformer.py TRAIN.json TEST.json [--batch-size 16]

The encoder alone gets the very tensors that it got in the program. Its step is the forward and backward passes,
clipping and AdamW. Times are wall-clock, and the median of the passes over the data after the first.
"""

import argparse
from math import ceil
from statistics import median
from time import perf_counter

import torch

from regr.program import load_script
from regr.sensor import TransformerLearner


def median_seconds(work, passes: int) -> float:
    times = []
    for _ in range(passes):
        started = perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()  # a GPU may still be at work when Python is done
        times.append(perf_counter() - started)
    return median(times[1:])


class EncoderAlone:
    """Records what an encoder is given, and then does the same work without the program."""

    def __init__(self, encoder) -> None:
        self.encoder = encoder
        self.batches: list[list[dict]] = [[]]  # the arguments of each call, batch by batch
        self.is_mixed = False
        self.optimizer = torch.optim.AdamW(encoder.parameters(), lr=0, fused=True)

    def record(self, work) -> None:
        self.batches = [[]]
        with self.encoder.register_forward_pre_hook(self._keep, with_kwargs=True):
            work()

    def end_batch(self, _step) -> None:
        self.batches.append([])

    def _keep(self, _encoder, _positional, given) -> None:
        self.batches[-1].append(given)
        self.is_mixed = torch.is_autocast_enabled(self.encoder.device.type)

    def train(self) -> None:
        self.encoder.train()
        for calls in filter(None, self.batches):
            with torch.autocast(self.encoder.device.type, torch.bfloat16, enabled=self.is_mixed):
                loss = sum(self.encoder(**given)[0].mean() for given in calls)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.encoder.parameters(), 1.0)
            self.optimizer.step()
            self.optimizer.zero_grad()

    @torch.no_grad()
    def predict(self) -> None:
        self.encoder.eval()
        for calls in self.batches:
            for given in calls:
                self.encoder(**given)


def compare(name: str, whole: float, alone: float, batches: int) -> None:
    print(f"{name:12}{1000 * whole / batches:8.1f} ms{1000 * alone / batches:8.1f} ms alone{whole / alone:8.2f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("script", "train", "test"):
        parser.add_argument(name)
    parser.add_argument("--passes", type=int, default=4)
    parser.add_argument("--batch-size", type=int, default=16)
    options = parser.parse_args()

    program = load_script(options.script)
    program.settings = program.settings.changed({"batch_size": options.batch_size, "progress": False})
    train = list(program.read(options.train))
    test = list(program.read(options.test))
    history = program.fit(train, epochs=options.passes)
    sensors = (node.sensor for node in program.model.plan.nodes)
    [encoder] = [sensor.module for sensor in sensors if isinstance(sensor, TransformerLearner)]
    alone = EncoderAlone(encoder)
    print(f"On {program.device}, in batches of {options.batch_size}:")

    alone.record(lambda: program.fit(train, epochs=1, on_step=alone.end_batch))
    epoch = median(epoch.seconds for epoch in history[1:])
    compare("step", epoch, median_seconds(alone.train, options.passes), ceil(len(train) / options.batch_size))

    alone.record(lambda: program.predict(test))
    whole = median_seconds(lambda: program.predict(test), options.passes)
    compare("prediction", whole, median_seconds(alone.predict, options.passes), ceil(len(test) / options.batch_size))


if __name__ == "__main__":
    main()
