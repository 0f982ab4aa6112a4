"""What a program reads of a sample, so that a file's own names can be matched to it; and warnings about a file."""

import warnings
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

# In a column of "text or list", a cell in brackets is a list, and any other is text.
ColumnType: TypeAlias = Literal["text", "integer", "number", "truth", "list", "text or list"]


@dataclass(frozen=True)
class Keys:
    """The keys that a program's sensors read.

    Attributes:
        plain: those that are read as they stand.
        named: those that hold labels by name, each with the names that the program knows.
        required: the inputs that every sample must have, each with whether it lists the sample's parts.
        has_parts: whether it predicts anything of a sample's parts or tuples, and not of the sample alone.
        nominal: the values of each one-hot column in the files so far. Reading a file adds to it.
        features: the attributes of ARFF that the first file's `features` was made of. Reading that file fills it.
        types: what the plain keys held when the model was trained. A table's cells are read as that, whatever
            the other rows hold. The type of any other column is guessed from its cells.
        vector_type: that of a vector that is made of several columns. float32 takes half the memory.
    """

    plain: Collection[str] = ()
    named: Mapping[str, Collection[Hashable]] = field(default_factory=dict)
    required: Mapping[str, bool] = field(default_factory=dict)
    has_parts: bool = False
    nominal: dict[str, list[str]] = field(default_factory=dict)
    features: list[str] = field(default_factory=list)
    types: Mapping[str, ColumnType] = field(default_factory=dict)
    vector_type: Literal["float32", "float64"] = "float32"

    def __bool__(self) -> bool:
        return bool(self.plain or self.named)

    def __contains__(self, key: str) -> bool:
        return key in self.plain or key in self.named

    def sentence(self, text: str, tokens: list[str]) -> dict[str, object]:
        """Return a sentence as "text" and "tokens", or under the one key that the program needs."""
        if len(self.required) != 1:
            return {"text": text, "tokens": tokens}
        [(key, lists_parts)] = self.required.items()
        return {key: tokens if lists_parts else text}


class InputWarning(UserWarning):
    """Part of a file was skipped, or was read in a way that the user should know of."""


def note(message: str) -> None:
    """Tell the user how a file was read."""
    warnings.warn(message, InputWarning, stacklevel=2)
