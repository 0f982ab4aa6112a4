"""The processes that `torchrun` or `accelerate launch` started for one script."""

import atexit
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self, TypeVar

import torch
from torch import distributed, nn

T = TypeVar("T")
_PATIENCE = timedelta(days=1)  # the others wait while the leader evaluates; if one fails, the launcher ends them all


@dataclass(frozen=True)
class Team:
    """This process's place. Without a launcher it is alone, and nothing here communicates."""

    rank: int = 0
    size: int = 1

    @classmethod
    def launched(cls) -> Self:
        return cls(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])) if "LOCAL_RANK" in os.environ else cls()

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def connect(self) -> None:
        if self.size > 1 and not distributed.is_initialized():
            distributed.init_process_group("gloo", timeout=_PATIENCE)
            atexit.register(distributed.destroy_process_group)

    def from_leader(self, work: Callable[[], T]) -> T:
        """Let the leader alone do the work, and return its result in every process."""
        box: list[Any] = [work() if self.leads else None]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        result: T = box[0]
        return result

    def gathered(self, own: T) -> list[T]:
        found = [own] * self.size
        if self.size > 1:
            distributed.all_gather_object(found, own)
        return found

    def add_gradients(self, weights: Sequence[nn.Parameter]) -> None:
        """Sum them over the team. A weight that no process reached keeps none, so that it does not decay."""
        if self.size == 1:
            return
        reached = torch.tensor([weight.grad is not None for weight in weights], dtype=torch.long)
        distributed.all_reduce(reached)
        sums = []
        for weight in (weight for weight, count in zip(weights, reached.tolist(), strict=True) if count):
            weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
            sums.append(distributed.all_reduce(weight.grad, async_op=True))
        for pending in sums:
            pending.wait()

    def shard(self, count: int, unit: int) -> range:
        """Return this process's stretch of so many samples. Cut at whole batches, it is computed as by one process."""
        units = -(-count // unit)
        start, end = (min(count, units * rank // self.size * unit) for rank in (self.rank, self.rank + 1))
        return range(start, end)
