"""The built-in learners over vectors, which are trained by gradients.

A *head* is one output of a logistic regression, for one property. A *whole* is the row that others lie in, such as a
sentence.
"""

from collections.abc import Hashable
from math import log
from typing import Any

import torch
from torch import Tensor, nn

from regr.errors import DeclarationError
from regr.graph import Property
from regr.sensor.base import Learner, Node, SensorError
from regr.sensor.batch import Batch
from regr.sensor.columns import Column
from regr.sensor.modules import TorchLearner
from regr.sensor.rows import RowIndex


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
