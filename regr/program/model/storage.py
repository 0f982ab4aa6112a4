"""A model's folder: model.json, and two files that it names. docs/saved-models.md describes the format.

Those are the arrays and the *blueprint*, which is all that the script declares. They are written first, under names of
their own, and model.json is then replaced in one step. So a folder holds
the old model or the new one at every moment. A writer must hold the folder's lock (see `locking.py`), since it removes
the files that are not its own. A reader needs none.

Every later release must still read each version that was ever written.

A node is a sensor in its place in a program. Its `SavedState` is JSON `values` and named `arrays`.
"""

import hashlib
import json
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from regr.data.keys import ColumnType
from regr.program.errors import ModelError
from regr.storage.files import replacing
from regr.storage.state import SavedState, check_version

FORMAT = "regr-model"
VERSION = 3
MANIFEST = "model.json"

_ARRAYS_FILE = re.compile(r"arrays-[0-9a-f]{16}\.safetensors")
_BLUEPRINT_FILE = re.compile(r"blueprint-[0-9a-f]{16}\.json")
_NAMED_FILE = re.compile(f"{_ARRAYS_FILE.pattern}|{_BLUEPRINT_FILE.pattern}")
_DRAFT_FILE = re.compile(rf"\.({_NAMED_FILE.pattern}|model\.json)\.[0-9a-f]{{8}}\.partial")
_DESCRIPTION_FIELDS = ("sensor", "properties", "inputs", "settings")
_SIGNS_OF_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, SafetensorError)


@dataclass
class SavedModel:
    """A model apart from its code.

    Attributes:
        declaration: by node, what it is.
        objectives: by property, how its output is read.
        labels: by property, what the data calls it.
        states: by node, what it has learned.
        column_types: by key of a sample, its type in the training data. It is None for format 1, which had none.
        training: how far the run that wrote it had come.
        optimizer: in a checkpoint, the optimizer's state.
        blueprint: the text from which the program can be made again. Formats 1 and 2 had none.
    """

    declaration: dict[str, dict[str, Any]]
    objectives: dict[str, dict[str, Any]]
    labels: dict[str, str]
    states: dict[str, SavedState]
    column_types: dict[str, ColumnType] | None
    training: dict[str, Any] = field(default_factory=dict)
    optimizer: SavedState = field(default_factory=SavedState)
    blueprint: bytes | None = None


def holds_model(folder: Path) -> bool:
    return (folder / MANIFEST).exists()


def model_files(folder: Path) -> list[Path]:
    """Return the files that make up the model in a folder."""
    return [folder / MANIFEST, *folder.glob("arrays-*.safetensors"), *folder.glob("blueprint-*.json")]


def require_ours(folder: Path) -> None:
    """Raise unless a model may be written here."""
    if folder.exists() and not folder.is_dir():
        raise ModelError(f"{folder} is a file, and a model is a folder. Name another.")
    if holds_model(folder) and FORMAT.encode() not in (folder / MANIFEST).read_bytes():
        raise ModelError(f"{folder / MANIFEST} is not a model of regr, so it was not replaced. Name another folder.")


def write_model(folder: Path, saved: SavedModel) -> None:
    """Replace the model in a folder. After any failure, the folder is as it was."""
    require_ours(folder)
    arrays: dict[str, torch.Tensor] = {}
    nodes = {}
    for number, (key, state) in enumerate(saved.states.items()):
        nodes[key] = saved.declaration[key] | _entry(state, str(number), arrays)
    content = _as_json(
        {
            "nodes": nodes,
            "objectives": saved.objectives,
            "labels": saved.labels,
            "column_types": saved.column_types,
            "training": saved.training,
            "optimizer": _entry(saved.optimizer, "optimizer", arrays),
        }
    )

    arrays_file = folder / f"arrays-{secrets.token_hex(8)}.safetensors"
    new_files = [arrays_file]
    try:
        if saved.blueprint is not None:
            blueprint_file = folder / f"blueprint-{secrets.token_hex(8)}.json"
            new_files.append(blueprint_file)
            content["blueprint"] = _write_named(blueprint_file, saved.blueprint)
        content["arrays"] = _write_named(arrays_file, _as_safetensors(arrays))
        _write_manifest(folder, content)
    finally:
        # Ask the folder, since Ctrl-C may come just after model.json was replaced.
        is_in_place = holds_model(folder) and arrays_file.name.encode() in (folder / MANIFEST).read_bytes()
        if is_in_place:
            _remove_leftovers(folder, keep=new_files)
        else:
            for path in new_files:
                path.unlink(missing_ok=True)


def update_training(folder: Path, training: dict[str, Any]) -> None:
    """Replace a saved model's record of its training, without writing its arrays again."""
    content = _verified_content(folder, (folder / MANIFEST).read_bytes())
    _write_manifest(folder, content | {"training": _as_json(training)})


def read_model(folder: Path) -> SavedModel:
    """Read the model in a folder, which a running training may be replacing."""
    if not (folder / MANIFEST).is_file():
        raise ModelError(
            f"{folder} holds no model: it has no {MANIFEST}. Name the folder that `regr train --out` wrote."
        )
    while True:
        manifest = (folder / MANIFEST).read_bytes()
        try:
            return _read(folder, manifest)
        except (ModelError, FileNotFoundError):
            was_replaced = manifest != (folder / MANIFEST).read_bytes()
            if not was_replaced:
                raise


def _entry(state: SavedState, prefix: str, arrays: dict[str, torch.Tensor]) -> dict[str, Any]:
    """Add a state's arrays to `arrays`, and return what model.json says of the state."""
    entry: dict[str, Any] = {"values": state.values, "arrays": {}}
    for name, array in state.arrays.items():
        stored_name = f"{prefix}/{name}"
        entry["arrays"][name] = stored_name
        if array.is_sparse:
            coalesced = array.coalesce()
            entry.setdefault("sparse_shapes", {})[name] = list(array.shape)
            arrays[f"{stored_name}/indices"] = coalesced.indices()
            arrays[stored_name] = coalesced.values()
        else:
            arrays[stored_name] = array
    return entry


def _write_named(path: Path, content: bytes) -> dict[str, str]:
    """Write a file, and return what model.json says of it."""
    with replacing(path, update=True) as draft:
        draft.write_bytes(content)
    return {"file": path.name, "sha256": hashlib.sha256(content).hexdigest()}


def _as_safetensors(arrays: dict[str, torch.Tensor]) -> bytes:
    # safetensors takes neither strided arrays nor two that share their memory, as tied weights do.
    separate = {}
    addresses = set()
    for name, array in arrays.items():
        address = array.untyped_storage().data_ptr()
        if address in addresses or not array.is_contiguous():
            separate[name] = array.detach().clone(memory_format=torch.contiguous_format)
        else:
            separate[name] = array.detach()
        addresses.add(address)

    # Not `save_file`: it writes through a temporary file of its own, which a kill would leave behind.
    try:
        return save(separate)
    except KeyError as error:
        raise ModelError(f"A model's file cannot hold the type {error.args[0]}. Give the module another.") from error


def _state(entry: dict[str, Any], arrays: dict[str, torch.Tensor]) -> SavedState:
    """Undo `_entry`."""
    own = {name: arrays[stored_name].clone() for name, stored_name in entry["arrays"].items()}
    for name, shape in entry.get("sparse_shapes", {}).items():
        indices = arrays[f"{entry['arrays'][name]}/indices"].clone()
        own[name] = torch.sparse_coo_tensor(indices, own[name], shape, check_invariants=True)
    return SavedState(entry["values"], own)


def _as_json(content: dict[str, Any]) -> dict[str, Any]:
    """Return the content as it will be read back, so that its digest is the same then."""
    try:
        as_read: dict[str, Any] = json.loads(json.dumps(content))
    except (TypeError, ValueError) as error:
        raise ModelError(f"A learner's state cannot be saved, since its values are not JSON: {error}") from error
    return as_read


def _write_manifest(folder: Path, content: dict[str, Any]) -> None:
    manifest = {"format": FORMAT, "version": VERSION, "sha256": _digest(content), "content": content}
    with replacing(folder / MANIFEST, update=True) as draft:
        draft.write_text(json.dumps(manifest, indent=1) + "\n", encoding="ascii")


def _read(folder: Path, manifest: bytes) -> SavedModel:
    """Build the model that this text of model.json describes. Whatever does not fit is reported as damage."""
    try:
        content = _verified_content(folder, manifest)
        arrays = load_file(_verified_file(folder, content["arrays"], _ARRAYS_FILE))
        blueprint = None
        if "blueprint" in content:
            blueprint = _verified_file(folder, content["blueprint"], _BLUEPRINT_FILE).read_bytes()
        declaration = {}
        states = {}
        for key, node in content["nodes"].items():
            declaration[key] = {name: node[name] for name in _DESCRIPTION_FIELDS}
            states[key] = _state(node, arrays)
        return SavedModel(
            declaration=declaration,
            objectives=content["objectives"],
            labels=content["labels"],
            states=states,
            column_types=content.get("column_types"),
            training=content["training"],
            optimizer=_state(content["optimizer"], arrays),
            blueprint=blueprint,
        )
    except _SIGNS_OF_DAMAGE as error:
        cause = f"{MANIFEST} lacks {error}" if isinstance(error, KeyError) else error
        raise ModelError(f"The model in {folder} is damaged: {cause}. Copy it again, or train again.") from error


def _verified_content(folder: Path, text: bytes) -> dict[str, Any]:
    """Return the content of model.json, after checking its format, its version and its digest."""
    try:
        manifest = json.loads(text)
    except ValueError as error:
        raise ValueError(f"{MANIFEST} is not JSON ({error})") from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise ModelError(f"{folder / MANIFEST} is not a model of regr. Name the folder that `regr train --out` wrote.")
    check_version(manifest["version"], f"The model in {folder}", ModelError, newest=VERSION)
    content: dict[str, Any] = manifest["content"]
    if _digest(content) != manifest["sha256"]:
        raise ValueError(f"{MANIFEST} was changed after it was written")
    return content


def _verified_file(folder: Path, reference: dict[str, str], pattern: re.Pattern[str]) -> Path:
    """Return a file that model.json names, after checking its digest. The pattern keeps it within the folder."""
    path = folder / reference["file"]
    if not pattern.fullmatch(reference["file"]) or not path.is_file():
        raise ValueError(f"{path.name} is missing")
    if _file_digest(path) != reference["sha256"]:
        raise ValueError(f"{path.name} is cut short or changed")
    return path


def _digest(content: object) -> str:
    compact = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(compact.encode()).hexdigest()


def _file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _remove_leftovers(folder: Path, keep: list[Path]) -> None:
    """Remove the files of replaced models, and the drafts that a killed writer left."""
    for path in folder.iterdir():
        is_ours = _NAMED_FILE.fullmatch(path.name) or _DRAFT_FILE.fullmatch(path.name)
        if is_ours and path not in keep:
            path.unlink(missing_ok=True)
