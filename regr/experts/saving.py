"""Learned state on disk: one safetensors file, with JSON in its header. Reading it runs no code."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from regr.data.files import replacing
from regr.experts.advice import Arrays
from regr.experts.errors import ExpertError

FORMAT = 1
_HEADER = "regr.experts"


def write(path: str | PathLike[str], values: Mapping[str, Any], arrays: Arrays) -> None:
    """Replace the file in one move, so that a failure leaves the old one whole."""
    try:
        with replacing(Path(path)) as draft:
            packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
            save_file(packed, draft, metadata={_HEADER: json.dumps(values)})
    except (OSError, SafetensorError) as error:
        raise ExpertError(f"{path} cannot be written: {error}.") from error


def read(path: str | PathLike[str]) -> tuple[dict[str, Any], Arrays]:
    try:
        with safe_open(Path(path), framework="numpy") as file:
            names = file.keys()
            return json.loads((file.metadata() or {})[_HEADER]), {name: file.get_tensor(name) for name in names}
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise ExpertError(f"{path} is not a state that regr.experts saved: {error!r}.") from error


def check_format(saved: Mapping[str, Any]) -> None:
    if "format" not in saved:
        raise ExpertError("The state is no process's or combiner's. Load an agent's or a router's into one of those.")
    if saved["format"] != FORMAT:
        raise ExpertError(f"The state has format {saved['format']!r}, and this release reads {FORMAT}. Upgrade regr.")


def check_fit(saved: Mapping[str, Any], steps: list[dict[str, Any]]) -> None:
    """Raise unless a saved state belongs to steps with these settings."""
    check_format(saved)
    if len(saved["steps"]) != len(steps):
        raise ExpertError(f"The state was saved from {len(saved['steps'])} steps, but there are {len(steps)}.")
    for theirs, ours in zip(saved["steps"], json.loads(json.dumps(steps)), strict=True):
        for name, setting in theirs.items():
            if ours[name] != setting:
                raise ExpertError(
                    f"The state was saved with the {name} {setting}, but now it is {ours[name]}. Declare it as it was, "
                    "or train again."
                )
