"""A torch module as a learner: its mode, its device, its precision and its saved state."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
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
        # Each layer has a mode of its own: a new head on a pretrained network starts in another than the rest.
        if any(layer.training != batch.training for layer in self.module.modules()):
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
        entries = self.module.state_dict()
        state.values["versions"] = _versions_in(entries)
        for name, entry in entries.items():
            if isinstance(entry, Tensor):
                array = entry.cpu()
                # Files have one sparse layout.
                state.arrays[name] = array.to_sparse(layout=torch.sparse_coo) if _is_compressed(array) else array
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
        _fit_sparse_tensors(module, arrays)
        entries: Any = OrderedDict(arrays | extra)
        # A layer that is not told its version takes the entries for its oldest format, and converts them.
        entries._metadata = deepcopy(state.values.get("versions")) or _versions_in(module.state_dict())
        module.load_state_dict(entries)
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
        return not self._unsized

    @property
    def _unsized(self) -> list[str]:
        """The names of the weights and buffers whose lazy layers have not run yet."""
        return [name for name, tensor in _named_tensors(self._given) if nn.parameter.is_lazy(tensor)]

    def prepare(self, batches: Iterable[Batch], node: Node) -> None:
        """Run the module until each of its lazy layers has seen an input.

        Args:
            batches: all the training data.
            node: the learner's place in the program.
        """
        has_run = False
        for batch in batches:
            batch.output(node)
            if self.ready:
                return
            has_run |= len(batch.rows(node.kind)) > 0
        if has_run:
            raise SensorError(
                f"{node} has a lazy layer that prediction never runs, so {self._unsized[0]} has no size. "
                "Give that layer its sizes, or remove it."
            )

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
        shared = batch.tensors(self.inputs, node.kind, double=is_double)
        # Other sensors read the same tensors, and a layer with `inplace=True` would change them.
        inputs = [tensor.to(device, copy=True) for tensor in shared]
        if precision != torch.float32:
            inputs = [tensor.to(precision) if tensor.is_floating_point() else tensor for tensor in inputs]
        output: Column = _call_on_one_row(module, inputs) if len(inputs[0]) == 1 else module(*inputs)
        if isinstance(output, Tensor) and output.is_floating_point() and not is_double:
            return output.float()
        return output


def _device_of(module: nn.Module) -> torch.device | None:
    """Return where a module's first weight is, or None if it has none."""
    for weight in chain(module.parameters(), module.buffers()):
        return weight.device
    return None


def _named_tensors(module: nn.Module) -> Iterator[tuple[str, Tensor]]:
    """Yield the weights and buffers. One that is tied comes under each of its names."""
    yield from module.named_parameters(remove_duplicate=False)
    yield from module.named_buffers(remove_duplicate=False)


def _versions_in(state_dict: dict[str, Any]) -> dict[str, Any]:
    """Return what torch notes beside a state dict: for each layer, the version of its entries' format."""
    return dict(getattr(state_dict, "_metadata", {}))


def _call_on_one_row(module: nn.Module, inputs: list[Tensor]) -> Any:
    """Call a module that may have been written with larger batches in mind."""
    with _normalising_one_row(module):
        output = module(*inputs)
    has_lost_rows = isinstance(output, Tensor) and output.shape[:1] != (1,)  # as `squeeze()` does
    return output.unsqueeze(0) if has_lost_rows else output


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


@torch.no_grad()
def _fit_sparse_tensors(module: nn.Module, arrays: dict[str, Tensor]) -> None:
    """torch copies into a compressed tensor, such as CSR, only from the same layout with as many entries."""
    for name, tensor in _named_tensors(module):
        if name in arrays and _is_compressed(tensor) and arrays[name].shape == tensor.shape:
            has_blocks = tensor.layout in (torch.sparse_bsr, torch.sparse_bsc)
            blocksize = tensor.values().shape[1:3] if has_blocks else None
            arrays[name] = arrays[name].to_sparse(layout=tensor.layout, blocksize=blocksize)
            tensor.resize_as_sparse_(arrays[name].to(tensor.device))


def _is_compressed(tensor: Tensor) -> bool:
    return tensor.layout not in (torch.strided, torch.sparse_coo)
