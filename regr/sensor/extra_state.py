"""What a torch module returns from `get_extra_state`, as JSON data and named tensors, so that loading runs no code.

JSON has text, numbers and lists. Any other value becomes an object with one key, which names its type.
"""

from collections import Counter, OrderedDict, defaultdict, deque
from copy import deepcopy
from typing import Any

import numpy as np
import torch

from regr.errors import DeclarationError

_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset, "Size": torch.Size}
_MAPPINGS = {"dict": dict, "OrderedDict": OrderedDict, "Counter": Counter}
_DEFAULTS = {kind.__name__: kind for kind in (int, float, list, set, dict)}  # that a defaultdict may make


def packed(value: Any, arrays: dict[str, Any]) -> Any:
    """Return a value as JSON data, and add its tensors to `arrays`. Saving refuses what is left of other types."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "U":
        return {"texts": [value.shape, value.ravel().tolist()]}
    if isinstance(value, np.ndarray) and value.dtype.kind not in "biufc":
        return value.copy()
    if isinstance(value, torch.Tensor | np.ndarray):
        name = f"extra state {len(arrays)}"
        arrays[name] = torch.as_tensor(value.copy()) if isinstance(value, np.ndarray) else value.detach().cpu().clone()
        return {"array" if isinstance(value, np.ndarray) else "tensor": name}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list):
        return [packed(item, arrays) for item in value]
    for name, default in _DEFAULTS.items():
        if isinstance(value, defaultdict) and value.default_factory is default:
            return {"defaultdict": [name, packed(dict(value), arrays)]}
    if isinstance(value, dict):
        if type(value) not in _MAPPINGS.values():  # JSON would take it, and give back a plain dict
            raise DeclarationError(f"A module's extra state has a {type(value).__name__}. Return a plain dict.")
        return {type(value).__name__: [[packed(key, arrays), packed(item, arrays)] for key, item in value.items()]}
    if isinstance(value, deque):
        return {"deque": [packed(list(value), arrays), value.maxlen]}
    if type(value) in _COLLECTIONS.values():
        return {type(value).__name__: packed(list(value), arrays)}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    return deepcopy(value)


def unpacked(data: Any, arrays: dict[str, Any]) -> Any:
    """Undo `packed`, and take its tensors out of `arrays`."""
    if isinstance(data, list):
        return [unpacked(item, arrays) for item in data]
    if not isinstance(data, dict):
        return deepcopy(data)
    [(kind, content)] = data.items()
    if kind == "tensor":
        return arrays.pop(content).clone()
    if kind == "array":
        return arrays.pop(content).numpy().copy()
    if kind == "bytes":
        return bytes.fromhex(content)
    if kind == "texts":
        shape, texts = content
        return np.array(texts, dtype=str).reshape(shape)
    if kind == "deque":
        return deque(*unpacked(content, arrays))
    if kind == "defaultdict":
        default, items = unpacked(content, arrays)
        return defaultdict(_DEFAULTS[default], items)
    if kind in _MAPPINGS:
        return _MAPPINGS[kind](dict(unpacked(content, arrays)))
    return _COLLECTIONS[kind](unpacked(content, arrays))
