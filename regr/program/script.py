"""Running a model-declaration script."""

import runpy
import sys
import traceback
from os import PathLike
from pathlib import Path

import torch

from regr.errors import DeclarationError, RegrError
from regr.program.program import Program


def load_script(path: str | PathLike[str], seed: int = 0) -> Program:
    """Run a script and return the Program that it makes: the one called `program`, or else its only one.

    Args:
        seed: for the first weights of the torch modules that the script makes.
    """
    path = Path(path)
    if not path.is_file():
        raise DeclarationError(f"There is no script {path}. Name a Python file that makes a regr.Program.")
    folder = str(path.resolve().parent)
    sys.path.insert(0, folder)  # as `python script.py` does, so that it can import its neighbours
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            names = runpy.run_path(str(path.resolve()), run_name=path.stem)
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path.resolve())]
        where = f"{path}, line {frames[-1].lineno}" if frames else str(path)
        cause = error if isinstance(error, RegrError) else f"{type(error).__name__}: {error}"
        raise DeclarationError(f"{where}: {cause}") from error
    finally:
        sys.path.remove(folder)
    programs = {name: value for name, value in names.items() if isinstance(value, Program)}
    if "program" not in programs and len(programs) != 1:
        raise DeclarationError(f"{path} makes {len(programs)} programs. It needs one: program = regr.Program(graph).")
    return programs.get("program") or next(iter(programs.values()))
