"""The files that a program rests on, so that it writes its predictions over none of them.

They are its data, its models, its script, its ontology and its word vectors. Its own outputs are not among them: to
read back a file of predictions, and then to write it anew, loses nothing.
"""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from regr.data import Sample
from regr.errors import InputError
from regr.program.model.storage import model_files
from regr.program.predictions.prediction import Prediction
from regr.program.training.checkpoints import CHECKPOINT
from regr.sensor import EmbedderLearner
from regr.sensor.plan import Wiring
from regr.storage.files import is_same_file


class FilesRead:
    """One program's record of files. Paths are resolved at once, since the working directory may change."""

    def __init__(self, plan: Wiring) -> None:
        self._files: set[Path] = set()
        self._model_folders: set[Path] = set()
        self._outputs: dict[Path, tuple[int, int]] = {}
        self.add(plan.graph.files)
        embedders = [node.sensor for node in plan.nodes if isinstance(node.sensor, EmbedderLearner)]
        self.add(Path(embedder.vectors) for embedder in embedders if embedder.vectors)
        running_script = getattr(sys.modules["__main__"], "__file__", None)
        if running_script:
            self.add([Path(running_script)])

    def add(self, files: Iterable[Path]) -> None:
        self._files.update(path.resolve() for path in files)

    def add_model(self, folder: Path) -> None:
        """Record a folder, and not its files, whose names change with each epoch."""
        self._model_folders.update([folder.resolve(), folder.resolve() / CHECKPOINT])

    def add_output(self, path: Path) -> None:
        """Record that the program has just written a file."""
        if path.is_file():  # the user's own format may write elsewhere
            self._outputs[path.resolve()] = _version_of(path)

    def guarding(self, output: Path, predictions: Iterable[Prediction]) -> Iterable[Prediction]:
        """Return the predictions that are to be written, and raise if the output is a file that they rest on.

        The first is checked at once, since the user's own format may empty the file before it asks for any.
        """
        if not output.is_file() or self._outputs.get(output.resolve()) == _version_of(output):
            return predictions
        checked = self._checked(output, predictions)
        first = list(islice(checked, 1))  # only now has a stream opened its file
        for folder in self._model_folders:
            _refuse_replacing(output, model_files(folder))
        _refuse_replacing(output, self._files)
        return chain(first, checked)

    def _checked(self, output: Path, predictions: Iterable[Prediction]) -> Iterator[Prediction]:
        """Pass the predictions on. Their samples may have been read without the program, and name their own files."""
        sources: set[Path] = set()
        for prediction in predictions:
            position = prediction.sample.position if isinstance(prediction.sample, Sample) else None
            if position is not None and position.path not in sources:
                sources.add(position.path)
                _refuse_replacing(output, [position.path])
            yield prediction
        _refuse_replacing(output, self._files)  # a chain of streams has opened more by now


def _refuse_replacing(output: Path, files: Iterable[Path]) -> None:
    for path in files:
        if is_same_file(output, path):
            raise InputError(
                f"The predictions would overwrite {path}, which this program reads. Name another file, or pass "
                "overwrite=True."
            )


def _version_of(path: Path) -> tuple[int, int]:
    """Return what changes when somebody edits a file, as by correcting its labels."""
    status = path.stat()
    return status.st_mtime_ns, status.st_size
