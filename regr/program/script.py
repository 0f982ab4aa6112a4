"""Running a script: a Python file that declares a `Program`."""

import runpy
import sys
import traceback
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from regr.errors import DeclarationError, RegrError
from regr.program.program import Program


def load_script(path: str | PathLike[str], seed: int = 0) -> Program:
    """Run a script and return the Program that it makes: the one called `program`, or else its only one.

    Args:
        path: the Python file.
        seed: for the first weights of the torch modules that the script makes.

    Raises:
        DeclarationError: if the script fails, with its line, or does not make one program.
    """
    path = Path(path)
    if not path.is_file():
        raise DeclarationError(f"There is no script {path}. Name a Python file that makes a regr.Program.")
    program = _program_among(_run(path, seed), path)
    program.files_read.add([path])
    return program


def _program_among(variables: dict[str, Any], path: Path) -> Program:
    programs = {name: value for name, value in variables.items() if isinstance(value, Program)}
    if "program" in programs:
        return programs["program"]
    if len(programs) != 1:
        raise DeclarationError(f"{path} makes {len(programs)} programs. It needs one: program = regr.Program(graph).")
    return next(iter(programs.values()))


def _run(path: Path, seed: int) -> dict[str, Any]:
    """Return the script's global variables."""
    absolute = path.resolve()
    folder = str(absolute.parent)
    sys.path.insert(0, folder)  # as `python script.py` does, so that it can import its neighbours
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return runpy.run_path(str(absolute), run_name=path.stem)
    except Exception as error:
        own_frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(absolute)]
        where = f"{path}, line {own_frames[-1].lineno}" if own_frames else str(path)
        cause = error if isinstance(error, RegrError) else f"{type(error).__name__}: {error}"
        raise DeclarationError(f"{where}: {cause}") from error
    finally:
        sys.path.remove(folder)
