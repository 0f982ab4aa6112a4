"""A program from a model's folder alone, without its script."""

from collections.abc import Iterable
from os import PathLike, fspath
from pathlib import Path

import torch

from regr.errors import RegrError
from regr.program.blueprint.reading import read_blueprint
from regr.program.devices import choose_device
from regr.program.errors import ModelError
from regr.program.model.storage import SavedModel, read_model
from regr.program.program import Program


def load(
    folder: str | PathLike[str],
    *,
    allow: str | PathLike[str] | Iterable[str | PathLike[str]] = (),
    device: str | torch.device | None = None,
) -> Program:
    """Return the program that was saved in a folder, ready to predict. No code is run from the folder.

    Args:
        folder: what `Program.save` or `Program.fit` wrote.
        allow: what the model may use outside its folder: each address, environment variable, language model and spaCy
            pipeline, just as the error for a missing one names it.
        device: where the learners run. By default, a CUDA GPU if there is one.

    Raises:
        ModelError: if the model is missing, damaged or too new, needs its script, or uses what is not allowed.
    """
    if isinstance(allow, str | PathLike):
        allow = [allow]
    allowed = {fspath(each) for each in allow}
    chosen_device = choose_device(device)
    saved = read_model(Path(folder))
    try:
        with torch.random.fork_rng(devices=[]):  # building the modules draws numbers
            program = _program_of(saved, str(folder), allowed, chosen_device)
    except ModelError:
        raise
    except RegrError as error:
        raise ModelError(f"The model in {folder} cannot be loaded: {error}") from error
    except Exception as error:  # the constructors get whatever the folder says, and may fail in any way
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ModelError(
            f"The model in {folder} is damaged, or from a later release: {cause}. Copy it again, or upgrade regr."
        ) from error
    program.files_read.add_model(Path(folder))
    return program


def _program_of(saved: SavedModel, where: str, allowed: set[str], device: torch.device) -> Program:
    if saved.blueprint is None:
        raise ModelError(
            f"The model in {where} is in an earlier format, which needs its script. Name the script first, as in "
            "`regr predict SCRIPT FILE --model DIR`. To do without it from then on, run "
            "regr.program.load_script(SCRIPT).load(DIR).save(DIR) once."
        )
    blueprint = read_blueprint(saved.blueprint, where, allowed)
    # Under this objective a learner needs no gold labels, so it admits whatever program was saved.
    program = Program(
        blueprint.graph, blueprint.format, weights=blueprint.weights, objective="likelihood", device=device
    )
    program.settings = blueprint.settings
    program.model.restore(saved, where)
    for node in program.model.plan.nodes:
        if not node.sensor.ready:  # training would prepare it, perhaps from a file that the folder names
            raise ValueError(f"{node} has no saved state")
    return program
