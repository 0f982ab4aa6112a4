"""The folder of a training: the best model so far, and in `checkpoint` all that resuming needs.

An epoch is kept in three steps, so that a kill at any moment loses at most the epoch in progress:

1. The checkpoint is written with the epoch *unscored*, since scoring it on the dev data may take long.
2. If its score is the best so far, the model is written.
3. The score is added to the checkpoint. A run that is resumed before this step scores the epoch again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from regr.program.errors import ModelError
from regr.program.history import Epoch
from regr.program.inputs.fingerprints import changed_keys, key_digests
from regr.program.inputs.samples import SampleSet
from regr.program.model.locking import locked_for_training
from regr.program.model.storage import SavedModel, holds_model, read_model, update_training, write_model
from regr.storage.state import SavedState

CHECKPOINT = "checkpoint"
_BEFORE_THEY_WERE_RECORDED: dict[str, object] = {"measure": "f1", "schedule": "linear"}  # these could not be chosen
_START_AGAIN = "Resume with the same data and settings, or start again with --overwrite."


class TrainingFolder:
    """Where one run keeps its models.

    Args:
        terms: the sizes and settings that a resumed run must share with the first, by name.
        data: the sets of samples that it must share, by what a message calls them.
    """

    def __init__(self, path: Path, terms: dict[str, object], data: dict[str, SampleSet]) -> None:
        self.path = path
        self._checkpoint = path / CHECKPOINT
        self._terms = terms
        self._data = data
        self._digests: dict[str, dict[str, str]] = {}

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep every other writer out of the folder and its checkpoint."""
        with locked_for_training(self.path), locked_for_training(self._checkpoint):
            yield

    def claim(self, *, resume: bool, overwrite: bool) -> SavedModel | None:
        """Return the checkpoint to go on from, if any, or raise if the folder is not this run's to write to."""
        has_checkpoint = holds_model(self._checkpoint)
        is_resumed = resume and has_checkpoint
        if (has_checkpoint or holds_model(self.path)) and not is_resumed and not overwrite:
            advice = "Go on with --resume" if has_checkpoint else "It has no checkpoint to resume from"
            raise ModelError(
                f"{self.path} already holds a model. {advice}; replace it with --overwrite, or name a new folder."
            )

        self._digests = {name: key_digests(samples) for name, samples in self._data.items()}
        if not is_resumed:
            return None
        checkpoint = read_model(self._checkpoint)
        self._require_same_terms(_BEFORE_THEY_WERE_RECORDED | checkpoint.training.get("terms", {}))
        self._require_same_data(checkpoint.training.get("digests", {}))  # format 1 has none
        return checkpoint

    def renew_blueprint(self, blueprint: bytes | None) -> None:
        """Have the best model declare what the script does now, whose axioms may have changed since it was written.

        A resumed run may never find a better epoch, and the folder alone must still predict as that run's program does.
        """
        if not holds_model(self.path):
            return
        best = read_model(self.path)
        if best.blueprint not in (None, blueprint):
            write_model(self.path, replace(best, blueprint=blueprint))

    def keep_unscored(self, saved: SavedModel, optimizer: SavedState, epoch: Epoch) -> None:
        """Write the checkpoint of an epoch that is not yet in the model's history."""
        training = self._training_record(saved) | {"unscored": asdict(epoch)}
        write_model(self._checkpoint, replace(saved, training=training, optimizer=optimizer))

    def keep_scored(self, saved: SavedModel, *, is_best: bool) -> None:
        """Finish what `keep_unscored` began, once the epoch is in the model's history."""
        if is_best:
            write_model(self.path, saved)
        update_training(self._checkpoint, self._training_record(saved))

    def _training_record(self, saved: SavedModel) -> dict[str, Any]:
        return saved.training | {"terms": self._terms, "digests": self._digests}

    def _require_same_terms(self, recorded: dict[str, object]) -> None:
        for name, now in self._terms.items():
            if name in recorded and recorded[name] != now:
                raise ModelError(
                    f"The run in {self.path} had {name} = {recorded[name]}, but this one has {now}. {_START_AGAIN}"
                )

    def _require_same_data(self, recorded: dict[str, dict[str, str]]) -> None:
        for name, digests in recorded.items():
            changed = changed_keys(digests, self._digests[name], self._data[name])
            if changed:
                raise ModelError(
                    f"The run in {self.path} had other {name}: the values of {', '.join(map(repr, changed))}, or their "
                    f"order, have changed. {_START_AGAIN}"
                )


def unscored_epoch(checkpoint: SavedModel) -> Epoch | None:
    """Return the epoch that a checkpoint's weights have had, if the run ended before it was scored."""
    fields = checkpoint.training.get("unscored")
    return Epoch(**fields) if fields else None
