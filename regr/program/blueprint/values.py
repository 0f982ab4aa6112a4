"""The arguments of sensors as JSON data, and back.

JSON has text, numbers and lists. Any other value becomes an object with one key, which names its kind, as in
`{"property": ["word", "text"]}`. A *part* is an instance of a built-in class: a sensor, a format, an expert. It is
written once, under a number, and referred to by that, so that a learner on several properties is one learner again.
"""

import json
from collections.abc import Callable, Collection, KeysView, Mapping, ValuesView
from dataclasses import fields, is_dataclass
from functools import partial
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
import torch

from regr.graph import Concept, Property
from regr.graph.graph_data import ConceptKeys
from regr.graph.term_data import TERMS, term_from_data, term_to_data
from regr.program.blueprint.built_ins import CLASSES, FUNCTIONS
from regr.program.blueprint.folders import OutsideFolder, allowed_folder, with_folders_marked
from regr.sensor import ModuleLearner
from regr.storage.arguments import Declared, NotDataError

_COLLECTIONS: dict[str, Callable[[list[Any]], Any]] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_DTYPES = {str(dtype).removeprefix("torch."): dtype for dtype in vars(torch).values() if type(dtype) is torch.dtype}


class ValueWriter:
    """Turns values into data.

    Attributes:
        parts: by number, each part's class and arguments. A part comes after those that it is made of.
    """

    def __init__(self, keys: ConceptKeys) -> None:
        self.parts: dict[str, dict[str, Any]] = {}
        self._keys = keys
        self._left_out: list[str] = []
        self._unfinished: set[int] = set()  # the identities of the values that the present one lies in
        self._numbers: dict[int, str] = {}  # by the part's identity
        self._written: list[object] = []  # kept, so that no later part can get the identity of one
        self._class_names: dict[type, str | None] = {}
        self._folders: dict[str, Path] = {}  # by their last names

    def data(self, value: Any) -> Any:
        """Return a value as data, with None in place of each thing in it that only the script can give."""
        if id(value) in self._unfinished:
            self._left_out.append("an argument that contains itself")
            return None
        self._unfinished.add(id(value))
        try:
            return self._data(value)
        except NotDataError as code:
            self._left_out.append(str(code))
            return None
        finally:
            self._unfinished.remove(id(value))

    def take_left_out(self) -> list[str]:
        """Return what `data` has left out since the last call, each as a phrase such as "the function clean"."""
        left_out = list(dict.fromkeys(self._left_out))
        self._left_out.clear()
        return left_out

    def _data(self, value: Any) -> Any:
        """Write a plain value, a property, a concept or a collection, and pass anything else on."""
        if isinstance(value, np.generic):
            value = value.item()
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if isfinite(value) else {"float": str(value)}
        if isinstance(value, Property):
            return {"property": [self._key(value.concept), value.name]}
        if isinstance(value, Concept):
            return {"concept": self._key(value)}
        if kind in (list, range) or isinstance(value, KeysView | ValuesView):
            return [self.data(member) for member in value]
        if kind is tuple:
            return {"tuple": self.data(list(value))}
        if kind in (set, frozenset):  # sorted, so that the same program always gives the same text
            return {kind.__name__: sorted(self.data(list(value)), key=json.dumps)}
        if isinstance(value, dict):
            return {"dict": [[self.data(key), self.data(member)] for key, member in value.items()]}
        return self._object_data(value)

    def _object_data(self, value: Any) -> Any:
        """Write a term, a part, an array or a listed function. Raise `NotDataError` for anything else."""
        kind = type(value)
        if TERMS.get(kind.__name__) is kind:
            return {"term": term_to_data(value)}
        if self._class_name(kind):
            return {"part": self._number(value)}
        if kind is OutsideFolder:
            return {"folder": self._last_name(value.path)}
        if kind is torch.dtype:
            return {"dtype": str(value).removeprefix("torch.")}
        if kind is torch.Tensor:
            return {"tensor": [self.data(value.tolist()), self.data(value.dtype)]}
        if kind is np.ndarray and value.dtype.kind in "biufU":
            return {"array": [self.data(value.tolist()), value.dtype.str]}
        if kind is partial:
            return {"partial": self.data([value.func, list(value.args), value.keywords])}
        name = FUNCTIONS.name_of(value)
        if name is None:
            raise NotDataError(_described(value))
        return {"function": name}

    def _number(self, part: Any) -> str:
        """Return a part's number, and write the part if it is new."""
        if id(part) not in self._numbers:
            arguments = {name: self.data(value) for name, value in _arguments_of(part).items()}
            number = str(len(self.parts) + 1)
            self.parts[number] = {"class": self._class_name(type(part)), "arguments": arguments}
            self._numbers[id(part)] = number
            self._written.append(part)
        return self._numbers[id(part)]

    def _class_name(self, kind: type) -> str | None:
        if kind not in self._class_names:
            self._class_names[kind] = CLASSES.name_of(kind)
        return self._class_names[kind]

    def _last_name(self, folder: Path) -> str:
        """Two folders with one last name could not be told apart on loading."""
        first_so_named = self._folders.setdefault(folder.name, folder.resolve())
        if first_so_named != folder.resolve():
            raise NotDataError(f"a second folder that is called {folder.name!r}")
        return folder.name

    def _key(self, concept: Concept) -> str:
        if concept not in self._keys:
            raise NotDataError(f"the concept {concept.name} of another graph")
        return self._keys[concept]


class ValueReader:
    """Turns data into values.

    Args:
        concepts: by their keys.
        allowed: the names of the things outside the model's folder that it may use.

    Attributes:
        parts: those made so far, by number.
    """

    def __init__(self, concepts: Mapping[str, Concept], allowed: Collection[str]) -> None:
        self.parts: dict[str, object] = {}
        self._concepts = concepts
        self._allowed = allowed

    def arguments(self, data: Mapping[str, Any]) -> dict[str, Any]:
        """Return a part's arguments, or a program's settings, by name."""
        return {name: self.value(entry) for name, entry in data.items()}

    def value(self, data: Any) -> Any:
        """Undo `ValueWriter.data`."""
        if isinstance(data, list):
            return [self.value(member) for member in data]
        if not isinstance(data, dict):
            return data
        [(kind, content)] = data.items()
        if kind == "term":
            return term_from_data(content, object)
        match kind, self.value(content):
            case "property", [key, name]:
                return self._concepts[key][name]
            case "concept", key:
                return self._concepts[key]
            case "part", number:
                return self.parts[number]
            case "folder", last_name:
                return allowed_folder(last_name, self._allowed)
            case "float", text:
                return float(text)
            case "dict", pairs:
                return dict(pairs)
            case "function", name:
                return FUNCTIONS.named(name)
            case "partial", [function, positional, keywords]:
                return partial(function, *positional, **keywords)
            case "dtype", name:
                return _DTYPES[name]
            case "tensor", [numbers, dtype]:
                return torch.tensor(numbers, dtype=dtype)
            case "array", [numbers, dtype]:
                return np.array(numbers, dtype=dtype)
            case name, members if name in _COLLECTIONS:
                return _COLLECTIONS[name](members)
        raise ValueError(f"{kind!r} is no kind of value")


def _arguments_of(part: Any) -> dict[str, Any]:
    """A dataclass needs no record of its arguments, since they are its fields."""
    if isinstance(part, Declared):
        arguments = part.saved_arguments()
        return with_folders_marked(arguments, part.accesses(arguments))
    assert is_dataclass(part)
    return {field.name: getattr(part, field.name) for field in fields(part) if field.init}


def _described(code: object) -> str:
    """Return what a message calls something that only a script can give."""
    if isinstance(code, torch.nn.Module):
        return f"the torch module {type(code).__name__}"
    if callable(code) and hasattr(code, "__name__"):
        return f"the function {code.__name__}"
    if type(code) is ModuleLearner:
        return f"a ModuleLearner of {type(code.module).__name__}. Any module is code, even one of torch's own layers"
    return f"an object of the class {type(code).__name__}"
