"""A torch module as a learner: its mode, its device, its precision and its saved state."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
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
