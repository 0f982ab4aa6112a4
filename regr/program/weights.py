"""A program's torch modules as one module, for `parameters`, `state_dict` and `load_state_dict`.

Each learner's module goes under the name of its first property, so a weight is called such as "dog[label].weight".

Weights alone do not make a model: a row of an embedding means nothing without its vocabulary, and a built-in module
cannot be built without its sizes. The *rest* is all such state. It travels in a state dict's `_metadata`, as torch's
own versions of modules do. `torch.save` and `deepcopy` keep that, and the dict itself holds only the modules' state.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from torch import nn
from torch.nn.modules.module import _IncompatibleKeys

from regr.program.errors import ModelError, StateDictError
from regr.program.model.declaration import ScriptDeclaration
from regr.program.model.model import Model
from regr.program.model.preparation import undone_on_error
from regr.program.model.storage import SavedModel
from regr.sensor import TorchLearner
from regr.storage.state import SavedState, check_version

_REST = "regr"  # no module has this name, since each of theirs has brackets
_VERSION = 1
_PLAIN_FIELDS = ("declaration", "objectives", "labels", "column_types", "training")


def joined_modules(model: Model) -> nn.Module:
    """Return a module whose children are the learners' own modules, on the program's device."""
    joined = nn.Module()
    for key, node in ScriptDeclaration(model.plan, {}).nodes.items():
        learner = node.sensor
        if not isinstance(learner, TorchLearner):
            continue
        if learner.module is None:
            raise ModelError(
                f"{node} has no weights yet, since their sizes depend on the data. Call fit, or load a saved model."
            )
        learner.place(model.plan.device)
        joined.add_module(_module_name(key), learner.module)
    return joined


def state_dict_of(model: Model) -> dict[str, Any]:
    """Return the modules' state, which shares its tensors with them. A trained model adds the rest."""
    state: Any = joined_modules(model).state_dict()
    if model.started:
        state._metadata[_REST] = _rest_of(model.state(), state)
    weights: dict[str, Any] = state
    return weights


def load_weights(model: Model, state: Mapping[str, Any], *, strict: bool) -> _IncompatibleKeys:
    """Copy a state dict into the modules, with the rest if it has that. An error leaves the weights as they were."""
    if not isinstance(state, Mapping):
        raise StateDictError(f"load_state_dict takes a dict of tensors, not {state!r}. For a folder, there is `load`.")
    rest = getattr(state, "_metadata", {}).get(_REST)
    if rest is not None:
        check_version(rest["version"], "The state dict", StateDictError, newest=_VERSION)

    with undone_on_error(model.plan), _weights_kept_on_error(model):
        # With some weights taken out or renamed, it is no longer the model that the rest describes.
        is_whole_model = rest is not None and set(rest["keys"]) == set(state)
        if is_whole_model:
            assert rest is not None
            try:
                model.restore(_saved_model(rest, state), "the state dict")
            except ModelError as error:
                raise StateDictError(str(error)) from error
        try:
            unmatched: _IncompatibleKeys = joined_modules(model).load_state_dict(state, strict)
        except RuntimeError as error:
            raise StateDictError(f"The state dict does not fit this program, so nothing was loaded. {error}") from error
    if not is_whole_model:
        model.tuned = None  # it was for other scores
    return unmatched


def _module_name(key: str) -> str:
    """Return a learner's name as torch allows it: there, a dot separates a module from its children."""
    return key.replace(".", "%2E")


def _rest_of(saved: SavedModel, state: Mapping[str, Any]) -> dict[str, Any]:
    """Return all of a model that is not in its state dict, as what `torch.load` takes without running code."""
    sensors = {}
    for key, own in saved.states.items():
        in_state = [name for name in own.arrays if f"{_module_name(key)}.{name}" in state]
        others = {name: array for name, array in own.arrays.items() if name not in in_state}
        sensors[key] = {"values": json.dumps(own.values), "arrays": others, "weights": in_state}
    fields = {name: getattr(saved, name) for name in _PLAIN_FIELDS}
    return {"version": _VERSION, "keys": list(state), "sensors": sensors, "fields": json.dumps(fields)}


def _saved_model(rest: Mapping[str, Any], state: Mapping[str, Any]) -> SavedModel:
    """Undo `_rest_of`."""
    states = {}
    for key, own in rest["sensors"].items():
        weights = {name: state[f"{_module_name(key)}.{name}"] for name in own["weights"]}
        others = {name: array.cpu() for name, array in own["arrays"].items()}  # `map_location` may have moved them
        states[key] = SavedState(json.loads(own["values"]), weights | others)
    return SavedModel(states=states, **json.loads(rest["fields"]))


@contextmanager
def _weights_kept_on_error(model: Model) -> Iterator[None]:
    """torch copies each tensor that fits before it raises for the others, which would leave a mix of two models."""
    whole_before = deepcopy(model.state()) if model.started else None
    ready = [node.sensor for node in model.plan.nodes if node.sensor.ready and isinstance(node.sensor, TorchLearner)]
    parts_before = [] if model.started else [(learner, deepcopy(learner.state())) for learner in ready]
    try:
        yield
    except BaseException:
        if whole_before is not None:
            model.restore(whole_before, "this program")
        for learner, state in parts_before:
            learner.restore(state)
        raise
