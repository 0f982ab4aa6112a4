"""A starter folder, and how users' text gets into its script: only ever as a Python literal."""

import json
import os
from contextlib import ExitStack
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path
from string import Template
from typing import Any

from regr.errors import OntologyError
from regr.graph import Concept, Graph
from regr.owl import save_ontology
from regr.storage.files import text_output

SCRIPT_FILE = "program.py"
ONTOLOGY_FILE = "ontology.ttl"
NAMES_FILE = "names.json"

_WIDTH = 120
_MOST_LINES = 40  # of one constant. A longer one would bury the script, so it goes to NAMES_FILE
_FEWEST_FOR_DEV = 400  # with fewer samples, a share of them is too small to choose an epoch or a threshold by
_FEWEST_EPOCHS = 5
_MOST_EPOCHS = 100

_FIT = "program.fit(samples[held_out:])"
_FIT_WITH_DEV = """\
dev = samples[-held_out // 2 :]  # for choosing the epoch, and for tuning how sure an answer must be
    program.fit(samples[held_out : -len(dev)], dev)"""
_FRAME = Template('''\
"""Learns $subject, within the rules of ontology.ttl.

`python program.py` holds out a fifth of the data, trains, and scores that fifth. To keep a model and use it:

    regr train program.py --train DATA --hold-out 0.2 --out model
    regr predict --model model NEW_DATA
"""

${json}import random
from pathlib import Path

import regr
${imports}from regr.sensor import *

HERE = Path(__file__).parent
DATA = HERE / $data
graph = regr.load_ontology(HERE / "ontology.ttl")
$names
$body

if __name__ == "__main__":
    samples = list(program.read(DATA))
    random.Random(0).shuffle(samples)
    held_out = max(len(samples) // 5, 1)
    $fit
    print(program.evaluate(samples[:held_out]))
''')


@dataclass
class Starter:
    """What goes into a folder.

    Attributes:
        files: the text of each file but the ontology, by its name.
        remarks: what was chosen and why, a sentence or two each.
    """

    graph: Graph
    files: dict[str, str]
    remarks: list[str]

    def write(self, folder: Path) -> list[str]:
        """Write all the files, none of which may be there yet, and return their names."""
        names = [*self.files, ONTOLOGY_FILE]
        taken = [name for name in names if (folder / name).exists()]
        if taken:
            raise OntologyError(f"{folder} already has {' and '.join(taken)}. Name another folder, or remove them.")
        # The other files appear only once the ontology, which takes longest, is written.
        with ExitStack() as drafts:
            for name, text in self.files.items():
                drafts.enter_context(text_output(folder / name)).write(text)
            save_ontology(self.graph, folder / ONTOLOGY_FILE)
        return names


@dataclass
class ScriptDraft:
    """A script for a data file, put together a paragraph at a time.

    Attributes:
        subject: what it learns, for its docstring. It has no text of the user's.
        samples: how many the data has.
        file_format: the class of `regr.data` that it imports, if any.
    """

    subject: str
    samples: int
    file_format: str = ""
    _constants: list[str] = field(default_factory=list)
    _paragraphs: list[str] = field(default_factory=list)
    _long_values: dict[str, Any] = field(default_factory=dict)

    def constant(self, name: str, value: Any, comment: str) -> None:
        """Define a constant at the top of the script. Its value is text, or lists and dicts of text."""
        code = _literal(value, taken=len(name) + len(" = "))
        if code.count("\n") > _MOST_LINES:
            self._long_values[name] = value
            code = f'NAMES["{name}"]'
        self._constants.append(f"# {comment}\n{name} = {code}")

    def add(self, paragraph: str) -> None:
        """Append some lines of code."""
        self._paragraphs.append(paragraph.strip("\n"))

    def epochs(self, steps: int, batch_size: int) -> int:
        """Return how many epochs take about so many steps on the four fifths of the data that are not held out."""
        steps_an_epoch = ceil(0.8 * self.samples / batch_size)
        return min(max(round(steps / steps_an_epoch), _FEWEST_EPOCHS), _MOST_EPOCHS)

    def files(self, data: Path, folder: Path) -> dict[str, str]:
        """Return the script's text, and that of its long constants if it has any."""
        has_names_file = bool(self._long_values)
        reading_names = f'NAMES = json.loads((HERE / "{NAMES_FILE}").read_text(encoding="utf-8"))\n'
        script = _FRAME.substitute(
            subject=self.subject,
            json="import json\n" if has_names_file else "",
            imports=f"from regr.data import {self.file_format}\n" if self.file_format else "",
            data=quoted(_path_from(folder, data)),
            names=reading_names if has_names_file else "",
            fit=_FIT_WITH_DEV if self.samples >= _FEWEST_FOR_DEV else _FIT,
            body="\n\n".join(["\n".join(self._constants), *self._paragraphs]),
        )
        files = {SCRIPT_FILE: script}
        if has_names_file:
            files[NAMES_FILE] = json.dumps(self._long_values, indent=1) + "\n"
        return files


def key_of(concept: Concept) -> str:
    """Return its name where that is enough to find it in its graph, and otherwise its IRI."""
    graph = concept.graph
    name_finds_it = concept.name in graph and graph[concept.name] is concept
    return concept.name if name_finds_it else concept.iri


def quoted(text: str) -> str:
    """Return the Python for a text, in double quotes unless it has one itself."""
    code = repr(text)
    return code if '"' in code else f'"{code[1:-1]}"'


def _literal(value: Any, taken: int, indent: str = "") -> str:
    """Return the Python for a value, with an item on each line if it does not fit behind `taken` characters."""
    if isinstance(value, str):
        return quoted(value)
    deeper = indent + "    "
    if isinstance(value, dict):
        opening, closing = "{}"
        items = []
        for key, member in value.items():
            start = f"{quoted(key)}: "
            items.append(start + _literal(member, len(deeper) + len(start), deeper))
    else:
        opening, closing = "[]"
        items = [_literal(member, len(deeper), deeper) for member in value]
    on_one_line = f"{opening}{', '.join(items)}{closing}"
    if taken + len(on_one_line) < _WIDTH and "\n" not in on_one_line:
        return on_one_line
    lines = "".join(f"{deeper}{item},\n" for item in items)
    return f"{opening}\n{lines}{indent}{closing}"


def _path_from(folder: Path, file: Path) -> str:
    """Return a relative path where the file lies in the folder's parent, so that the two can move together."""
    home = folder.resolve()
    target = file.parent.resolve() / file.name  # a link keeps its own name, whose extension tells its format
    if target.is_relative_to(home.parent):
        return Path(os.path.relpath(target, home)).as_posix()
    return target.as_posix()
