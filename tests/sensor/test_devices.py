"""A module's inputs go to its device. Torch's "meta" device stands in for a GPU."""

import torch
from torch import nn

from regr import Concept, Program
from regr.sensor import ModuleLearner, ReaderSensor


def test_a_module_without_weights_is_where_its_buffers_are():
    class IsThere(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("table", torch.zeros(1, device="meta"))

        def forward(self, given):
            return torch.full((len(given),), float(given.is_meta))

    thing = Concept("thing")
    thing["size"] = ReaderSensor("size")
    thing["label"] = ModuleLearner(IsThere(), thing["size"])
    assert Program(thing).query(thing["label"], [{"size": 1.0}]) == [1]
