"""Learners that are trained by gradients.

A *head* is one output of a logistic regression, for one property. A *whole* is the row that others lie in, such as a
sentence.
"""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from math import log
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from regr.errors import DeclarationError
from regr.graph import Concept, Property
from regr.sensor.base import Learner, Node, SensorError
from regr.sensor.batch import Batch
from regr.sensor.columns import Column
from regr.sensor.extra_state import packed, unpacked
from regr.sensor.rows import RowIndex
from regr.storage.state import SavedState


class TorchLearner(Learner):
    """A learner with a torch module, which is built once the data has shown its sizes.

    The module is put on the program's device, and the batch's tensors are there too.

    Args:
        inputs: the properties that it reads.
        learning_rate: its own rate, in place of the program's.
    """

    runs_on_device = True

    def __init__(self, *inputs: Property, learning_rate: float | None = None) -> None:
        super().__init__(*inputs)
        if not inputs:
            raise DeclarationError(f"{type(self).__name__} needs a property to read, such as phrase['vector'].")
        self.learning_rate = learning_rate
        self.module: nn.Module | None = None
        self.sizes: dict[str, Any] = {}

    def build(self, **sizes: Any) -> nn.Module:
        """Return a fresh module.

        Args:
            sizes: what `built` was given. They are JSON, and are saved so that loading needs no data.
        """
        raise NotImplementedError(f"{type(self).__name__} must define build(**sizes).")

    def built(self, batch: Batch, node: Node, **sizes: Any) -> nn.Module:
        """Return the module, in the batch's mode and on its device. The first call builds it.

        Args:
            batch: the samples, which are for training or not.
            node: the learner's place in the program.
            sizes: what the data shows, such as `width=50`. They must be the same at every call.
        """
        if self.module is None:
            self.module = self.build(**sizes)
            self.sizes = sizes
        for name, size in sizes.items():
            if size != self.sizes[name]:
                raise SensorError(f"{node} was trained with a {name} of {self.sizes[name]}, but now gets {size}.")
        if self.module.training != batch.training:
            self.module.train(batch.training)
        self.place(batch.device)
        return self.module

    def place(self, device: torch.device) -> None:
        """Move the module, if it is built.

        Args:
            device: where it is to run.
        """
        if self.module is not None and _device_of(self.module) not in (None, device):
            self.module.to(device)

    @property
    def ready(self) -> bool:
        return self.module is not None

    def state(self) -> SavedState:
        assert self.module is not None
        state = SavedState({"sizes": self.sizes})
        for name, entry in self.module.state_dict().items():
            if isinstance(entry, Tensor):
                is_compressed = entry.layout not in (torch.strided, torch.sparse_coo)  # such as CSR, which files lack
                state.arrays[name] = entry.cpu().to_sparse(layout=torch.sparse_coo) if is_compressed else entry.cpu()
            else:  # from a module's get_extra_state()
                state.values.setdefault("extra", {})[name] = packed(entry, state.arrays)
        return state

    def restore(self, state: SavedState) -> None:
        sizes = state.values["sizes"]
        module = self.module  # kept where it fits, since an optimiser may hold its weights
        if module is None or sizes != self.sizes:
            module = self.build(**sizes)
        arrays = dict(state.arrays)
        extra = {name: unpacked(data, arrays) for name, data in state.values.get("extra", {}).items()}
        _fit_sparse_buffers(module, arrays)
        module.load_state_dict(arrays | extra)
        self.module = module
        self.sizes = sizes


class ModuleLearner(TorchLearner):
    """Any torch module. It is called with a tensor for each input, whose first axis is the rows.

    It goes to the program's device, unless you have put it on a GPU yourself. After `module.double()`, it gets
    its inputs unrounded and gives float64. After `module.bfloat16()`, it computes in that type between float32 inputs
    and outputs.

    Args:
        module: the module to train.
        inputs: properties that hold numbers.
        columns: where it is assigned to several concepts, their order in its output.
        learning_rate: its own rate, in place of the program's.
    """

    reads_numbers = True

    def __init__(
        self,
        module: nn.Module,
        *inputs: Property,
        columns: Iterable[Concept] = (),
        learning_rate: float | None = None,
    ) -> None:
        if not isinstance(module, nn.Module):
            raise DeclarationError(f"ModuleLearner takes a torch.nn.Module first, not {type(module).__name__}.")
        super().__init__(*inputs, learning_rate=learning_rate)
        self._given = module
        self._placed_on = torch.device("cpu")
        self.module = module
        self.columns = tuple(columns)

    def build(self, **sizes: Any) -> nn.Module:
        return self._given

    def place(self, device: torch.device) -> None:
        if _device_of(self._given) in (self._placed_on, torch.device("cpu")):  # otherwise the user has moved it
            super().place(device)
            self._placed_on = device

    def settings(self) -> dict[str, Any]:
        # Activations have no weights, so the saved ones would fit whichever they were.
        layers = [type(layer) for layer in self._given.modules()]
        activations = [layer.__name__ for layer in layers if layer.__module__ == nn.ReLU.__module__]
        return {"activations": activations}

    @property
    def ready(self) -> bool:
        return not any(isinstance(weight, nn.UninitializedParameter) for weight in self._given.parameters())

    @property
    def precision(self) -> torch.dtype:
        """The type that the module computes in: that of its weights, or of its buffers if it has none."""
        tensors = chain(self._given.parameters(), self._given.buffers())
        return next((tensor.dtype for tensor in tensors if tensor.is_floating_point()), torch.float32)

    def compute(self, batch: Batch, node: Node) -> Column:
        module = self.built(batch, node)
        device = _device_of(module)
        precision = self.precision
        is_double = precision == torch.float64
        inputs = [tensor.to(device) for tensor in batch.tensors(self.inputs, node.kind, double=is_double)]
        if precision != torch.float32:
            inputs = [tensor.to(precision) if tensor.is_floating_point() else tensor for tensor in inputs]
        if batch.training and len(inputs[0]) == 1:
            with _normalising_one_row(module):
                output: Column = module(*inputs)
        else:
            output = module(*inputs)
        if isinstance(output, Tensor) and output.is_floating_point() and not is_double:
            return output.float()
        return output


class VectorLearner(TorchLearner):
    """A learner over its inputs side by side. Their total width may come first, and is then checked."""

    reads_numbers = True

    def __init__(self, *arguments: int | Property, dropout: float = 0.0, learning_rate: float | None = None) -> None:
        inputs: tuple[Any, ...] = arguments
        self.width: int | None = None
        if inputs and isinstance(inputs[0], int):
            self.width = inputs[0]
            inputs = inputs[1:]
        super().__init__(*inputs, learning_rate=learning_rate)
        self.dropout = dropout

    def features(self, batch: Batch, node: Node) -> Tensor:
        """Return the inputs side by side, checked, [rows, width].

        Args:
            batch: the samples.
            node: the learner's place in the program.
        """
        features = batch.features(self.inputs, node.kind)
        if not batch.training:  # the training data is checked once, before the first step
            for source in self.inputs:
                if batch.plan.is_data(source):
                    batch.require_finite(source)
        width = features.shape[1]
        for member, target in zip(node.members, node.properties, strict=True):
            if isinstance(member, VectorLearner) and member.width not in (None, width):
                raise SensorError(
                    f"{type(self).__name__} on {target} is declared for a width of {member.width}, but "
                    f"{' and '.join(map(str, self.inputs))} gives {width}. Correct the number, or leave it out."
                )
        return features


class LogisticRegressionLearner(VectorLearner):
    """Log-odds, linear in its inputs. All the heads over the same inputs run as one matrix product.

    Args:
        arguments: properties that hold numbers. Their total width may come first, and is then checked.
        dropout: the share of the inputs that training sets to zero.
        threshold: the learned probability at which, outside training, the log-odds are 0. A lower one favours recall.
        learning_rate: its own rate, in place of the program's.
    """

    def __init__(
        self,
        *arguments: int | Property,
        dropout: float = 0.0,
        threshold: float = 0.5,
        learning_rate: float | None = None,
    ) -> None:
        super().__init__(*arguments, dropout=dropout, learning_rate=learning_rate)
        if not 0 < threshold < 1:
            raise DeclarationError(f"threshold is a probability between 0 and 1, not {threshold!r}.")
        self._shift = log((1 - threshold) / threshold)

    def for_value(self, value: int | str) -> Learner:
        if self._shift:
            raise DeclarationError("A threshold would move all the values of a softmax alike. Leave it out.")
        return self

    def sharing(self) -> Hashable:
        inputs = tuple(source.resolve() for source in self.inputs)
        return inputs, self.dropout, self._shift, self.learning_rate

    def build(self, **sizes: Any) -> nn.Module:
        return nn.Sequential(nn.Dropout(self.dropout), nn.Linear(sizes["width"], sizes["heads"]))

    def start_from(self, counts: Tensor) -> None:
        """Set each head's bias to the log-odds of its label in the training data.

        Args:
            counts: how often each label was true, and how often false, [2, heads].
        """
        assert isinstance(self.module, nn.Sequential)
        true, false = counts
        odds = (true + 0.5) / (false + 0.5)  # smoothed, so that a label that is never true stays finite
        self.module.get_parameter("1.bias").data.copy_(odds.log())

    def compute(self, batch: Batch, node: Node) -> Column:
        features = self.features(batch, node)
        heads = len(node.properties)
        module = self.built(batch, node, width=features.shape[1], heads=heads)
        scores: Tensor = module(features)
        if self._shift and not batch.training:
            scores = scores + self._shift
        if heads == 1:
            return scores.squeeze(1)
        return scores


class DenseLearner(VectorLearner):
    """One linear layer with a GELU.

    Args:
        arguments: properties that hold numbers. Their total width may come first, and is then checked.
        size: how many numbers it gives each row.
        dropout: the share of the inputs that training sets to zero.
        learning_rate: its own rate, in place of the program's.
    """

    def __init__(
        self, *arguments: int | Property, size: int, dropout: float = 0.0, learning_rate: float | None = None
    ) -> None:
        super().__init__(*arguments, dropout=dropout, learning_rate=learning_rate)
        self.size = size

    def settings(self) -> dict[str, Any]:
        return {"size": self.size}

    def build(self, **sizes: Any) -> nn.Module:
        return nn.Sequential(nn.Dropout(self.dropout), nn.Linear(sizes["width"], self.size), nn.GELU())

    def compute(self, batch: Batch, node: Node) -> Column:
        features = self.features(batch, node)
        module = self.built(batch, node, width=features.shape[1])
        output: Tensor = module(features)
        return output


class RNNLearner(VectorLearner):
    """A bidirectional GRU along the rows of each whole. It gives each row `2 * hidden` numbers.

    Args:
        arguments: properties that hold numbers. Their total width may come first, and is then checked.
        hidden: the size of each direction's state. By default, the width of the inputs.
        layers: how many GRUs are stacked.
        dropout: the share of each layer's inputs that training sets to zero.
        learning_rate: its own rate, in place of the program's.
    """

    def __init__(
        self,
        *arguments: int | Property,
        hidden: int | None = None,
        layers: int = 1,
        dropout: float = 0.0,
        learning_rate: float | None = None,
    ) -> None:
        super().__init__(*arguments, dropout=dropout, learning_rate=learning_rate)
        self.hidden = hidden
        self.layers = layers

    def settings(self) -> dict[str, Any]:
        return {"hidden": self.hidden, "layers": self.layers}

    def bind(self, node: Node) -> None:
        node.require_parts()

    def build(self, **sizes: Any) -> nn.Module:
        width = sizes["width"]
        return _PackedGru(width, self.hidden or width, self.layers, self.dropout)

    def compute(self, batch: Batch, node: Node) -> Column:
        features = self.features(batch, node)
        module = self.built(batch, node, width=features.shape[1])
        output: Tensor = module(features, batch.rows(node.kind))
        return output


class _PackedGru(nn.Module):
    """A GRU over sequences that lie end to end, [rows, width], which never pads them."""

    def __init__(self, width: int, hidden: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        between_layers = dropout if layers > 1 else 0
        self.gru = nn.GRU(width, hidden, layers, bidirectional=True, dropout=between_layers)

    def forward(self, features: Tensor, rows: RowIndex) -> Tensor:
        """Return each row's two states, [rows, 2 * hidden].

        `rows` has each sequence's length, in `counts`, and for each row its sequence, in `wholes`, and its place there,
        in `positions`.
        """
        # A PackedSequence holds every sequence's first row, then every second row and so on, and within each such
        # step the longest sequence comes first. So a row's place is the start of its step plus its sequence's rank.
        lengths = torch.from_numpy(rows.counts)
        steps = torch.from_numpy(rows.positions)
        rank_by_length = lengths.argsort(descending=True, stable=True).argsort()
        step_sizes = steps.bincount()
        step_starts = step_sizes.cumsum(0) - step_sizes
        places = step_starts[steps] + rank_by_length[torch.from_numpy(rows.wholes)]
        places = places.to(features.device)
        packed = self.dropout(features).index_select(0, places.argsort())
        states, _ = self.gru(nn.utils.rnn.PackedSequence(packed, step_sizes))
        output: Tensor = states.data.index_select(0, places)
        return output


def _device_of(module: nn.Module) -> torch.device | None:
    """Return where a module's first weight is, or None if it has none."""
    for weight in chain(module.parameters(), module.buffers()):
        return weight.device
    return None


@contextmanager
def _normalising_one_row(module: nn.Module) -> Iterator[None]:
    """One value has no variance, so a batch norm that gets no more uses its running statistics, as in prediction."""

    def choose_statistics(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        layer.training = not inputs or inputs[0].numel() > inputs[0].shape[1]

    norms = [layer for layer in module.modules() if isinstance(layer, _BatchNorm) and layer.training]
    hooks = [layer.register_forward_pre_hook(choose_statistics) for layer in norms]
    try:
        yield
    finally:
        for layer, hook in zip(norms, hooks, strict=True):
            hook.remove()
            layer.training = True


def _fit_sparse_buffers(module: nn.Module, arrays: dict[str, Tensor]) -> None:
    """Give each saved sparse array the layout of its buffer, since torch copies only within one layout."""
    for name, buffer in module.named_buffers(remove_duplicate=False):
        if name in arrays and arrays[name].layout != buffer.layout and buffer.layout != torch.strided:
            has_blocks = buffer.layout in (torch.sparse_bsr, torch.sparse_bsc)
            blocksize = buffer.values().shape[1:3] if has_blocks else None
            arrays[name] = arrays[name].to_sparse(layout=buffer.layout, blocksize=blocksize)
