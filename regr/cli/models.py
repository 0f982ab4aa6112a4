"""Opening the model that a command names: from its folder alone, or through a script."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from regr.errors import InputError
from regr.storage.files import refuse_overwriting
from regr.storage.reads import watching

if TYPE_CHECKING:
    from regr.program import Program

ModelOption = Annotated[Path, typer.Option(help="The folder that `regr train` wrote.", show_default=False)]
AllowOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="An address, variable or language model that a model without a script may use."),
]


def is_script(path: Path) -> bool:
    """Whether a file is named as Python is."""
    return path.suffix.lower() == ".py"


def script_and_data(files: Sequence[Path]) -> tuple[Path | None, Path]:
    """Tell apart the arguments of a command that takes [SCRIPT] FILE."""
    match files:
        case [script] if is_script(script):
            raise InputError(f"{script} is a script. Name the data file after it.")
        case [data]:
            return None, data
        case [script, data]:
            return script, data
    raise InputError(f"Name one data file, with or without a script before it, and not {len(files)} files.")


def open_program(script: Path | None, model: Path | None, allow: Sequence[str] | None = None) -> Program:
    """Return a script's program, with the model's state if there is one; or without a script, the model's own."""
    from regr.program import load, load_script

    if script is None:
        assert model
        return load(model, allow=allow or ())
    if allow:
        raise InputError("--allow is for a model without its script. A script says itself what it uses.")
    program = load_script(script)
    return program.load(model) if model else program


def load_guarding_output(
    script: Path | None, model: Path | None, data: Path | None, output: Path | None, allow: Sequence[str] | None = None
) -> Program:
    """Open a program, and raise if the output is its script, its model, the data, or a file that they read."""
    from regr.program.model.storage import model_files
    from regr.program.training.checkpoints import CHECKPOINT

    inputs = [script, data]
    if model:
        inputs += [*model_files(model), *model_files(model / CHECKPOINT)]
    if output:
        refuse_overwriting(output, inputs)
    with watching(output):
        program = open_program(script, model, allow)
    if output:
        refuse_overwriting(output)  # now that the ontology and the script's other files are known
    return program
