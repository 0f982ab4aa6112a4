"""One run of training: its epochs, the choice of the best one, and early stopping.

Several processes may run it together. They share out each batch, and the first of them, the *leader*, alone scores the
dev data, reports progress, calls the callbacks and touches the folder.

An epoch is *unscored* until it has been measured on the dev data. The *terms* are the sizes and settings that all
processes, and a resumed run, must share. To *mix* is to weigh the learners that score one concept, and the `Mixture`
says how labelled and unlabelled samples share the steps. Pseudo-labels are the model's own decoded labels.
`processes.from_leader(work)` runs the work in the leader, and gives every process its result.
"""

from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import torch

from regr.data import Format
from regr.errors import InputError
from regr.inference.errors import TimeLimitError
from regr.program.decoding.checking import gold_violations, needs_learners
from regr.program.history import Epoch
from regr.program.inputs.keys import learn_without_gold
from regr.program.inputs.samples import SampleSet
from regr.program.measures import measure_title
from regr.program.model.model import Model
from regr.program.model.storage import SavedModel, read_model, update_training
from regr.program.progress import announce
from regr.program.settings import Settings
from regr.program.training.callbacks import Callbacks
from regr.program.training.checkpoints import TrainingFolder, unscored_epoch
from regr.program.training.epochs import EpochLoop, has_loss_without_labels, seed_epoch
from regr.program.training.mixing import can_mix, keep_back, mixing_weights
from regr.program.training.mixture import Mixture
from regr.program.training.processes import ProcessGroup
from regr.program.training.scoring import DevScorer
from regr.program.training.self_training import SelfTraining, can_self_train
from regr.program.training.trainer import Trainer
from regr.program.training.tuning import tune_on_dev
from regr.tuning import Tuned

# The settings that change the steps. `epochs` and `patience` are left out, so that a run can be extended.
_FIXED_ON_RESUMING = (
    "seed",
    "batch_size",
    "learning_rate",
    "objective",
    "warmup",
    "weight_decay",
    "clip",
    "agreement",
    "multiplier_rate",
    "self_training",
)
_SECONDS_TO_CHECK_GOLD = 10.0  # for each batch; the count is only printed


class TrainingRun:
    """Trains a model, and leaves it with the weights of its best epoch.

    Args:
        dev: the samples that choose the epoch. Without any, the last is the best.
        out: the folder for the best model and the checkpoint. Without one, the best is kept in memory.
        unlabelled: more samples, without gold labels.
        format: the program's, whose own measures the user's measure may read.
    """

    def __init__(
        self,
        model: Model,
        settings: Settings,
        train: SampleSet,
        dev: SampleSet,
        out: Path | None,
        unlabelled: SampleSet,
        format: Format,
    ) -> None:
        if settings.schedule == "plateau" and not dev:
            raise InputError('The schedule "plateau" follows the dev score. Give dev data, or choose another schedule.')
        self._model = model
        self._mixes = can_mix(model, settings.objective)
        self._held_out = dev  # what the learners of one concept are weighed on
        if self._mixes and not dev:
            train, self._held_out = keep_back(train)
        self._train = train
        self._unlabelled = unlabelled
        self._samples: SampleSet = [*train, *unlabelled] if unlabelled else train
        self._mixture = Mixture(len(train), len(unlabelled), settings.batch_size, settings.epochs)
        self._dev = dev
        self._processes = ProcessGroup.launched()
        self._settings = settings if self._processes.leads else replace(settings, progress=False)
        self._scorer = DevScorer(model, self._settings, dev, format)
        self._history: list[Epoch] = []
        self._best: SavedModel | None = None

        self._terms: dict[str, object] = {"samples": len(self._samples), "dev samples": len(dev)}
        self._terms |= {name: getattr(settings, name) for name in _FIXED_ON_RESUMING}
        self._terms["measure"] = measure_title(settings.measure)
        self._terms["schedule"] = settings.schedule if isinstance(settings.schedule, str) else "a function"
        self._folder = None
        if out is not None and self._processes.leads:
            self._folder = TrainingFolder(out, self._terms, {"training data": self._samples, "dev data": dev})

    def complete(self, *, resume: bool, overwrite: bool) -> list[Epoch]:
        """Train to the end, and return the record of each epoch."""
        settings = self._settings
        processes = self._processes
        processes.connect()
        processes.require_same(self._terms | {"epochs": settings.epochs, "patience": settings.patience})

        # Locking makes the folder. So where there is none yet, the data is checked first, and bad data leaves none.
        trainer = None
        if processes.from_leader(lambda: self._folder is None or not self._folder.path.exists()):
            trainer = self._start(checkpoint=None)

        with self._folder.locked() if self._folder else nullcontext():
            checkpoint = processes.from_leader(lambda: self._claim_folder(resume=resume, overwrite=overwrite))
            if checkpoint or trainer is None:
                trainer = self._start(checkpoint)
            if checkpoint and self._folder:
                self._folder.renew_blueprint(self._model.blueprint)
            self._run_epochs(trainer, unscored_epoch(checkpoint) if checkpoint else None)
            if processes.leads:
                if not self._history[-1].best:
                    self._take_best()
                self._tune()
        self._follow_leader()
        return list(self._history)

    def _run_epochs(self, trainer: Trainer, interrupted: Epoch | None) -> None:
        """Conclude the epoch that an earlier run left unscored, if any, and then train until it is time to stop."""
        settings = self._settings
        model = self._model
        loop = EpochLoop(model.plan, trainer, settings, self._processes, self._train, self._unlabelled, self._mixture)
        callbacks = Callbacks(settings, self._processes)
        last_epoch = settings.epochs if trainer.optimizer else 1  # without gradients, one pass teaches all
        try:
            if interrupted:
                self._conclude(interrupted, callbacks)
            while len(self._history) < last_epoch and not self._is_out_of_patience() and not callbacks.is_stopped:
                epoch = loop.train(self._history, callbacks)
                if self._folder:
                    self._folder.keep_unscored(model.state(), trainer.state(), epoch)
                self._conclude(epoch, callbacks)
        except Exception as error:
            if error is callbacks.failure:  # every process has it, so they can still act together
                self._settle_after_failure(loop)
            raise

    def _settle_after_failure(self, loop: EpochLoop) -> None:
        """Leave a usable model behind: the best epoch on the dev data or, if there is none, the latest weights."""
        if not (self._dev and self._history):
            loop.refit()
        elif self._processes.leads:
            self._take_best()
        self._follow_leader()

    def _claim_folder(self, *, resume: bool, overwrite: bool) -> SavedModel | None:
        """Return the checkpoint to go on from, if any. Raise if the folder holds a model that must stay."""
        if self._folder is None:
            return None
        return self._folder.claim(resume=resume, overwrite=overwrite)

    def _start(self, checkpoint: SavedModel | None) -> Trainer:
        """Make the model ready for its first step, or put it back where the checkpoint left it."""
        model = self._model
        if checkpoint:
            model.restore(checkpoint, self._where)
            self._history = model.history
        seed_epoch(0, self._settings, self._processes)
        was_started = model.started
        if self._dev and was_started:  # as early as can be, since starting again drops the model's tuning
            self._scorer.require_measurable()
        model.start(self._samples, self._dev, self._settings.batch_size, fit=checkpoint is None)
        if self._dev and not was_started:
            self._scorer.require_measurable()
        if self._settings.prints and model.targets.decisions:
            announce(self._state_of_gold())
        self._follow_leader()

        model.objective = self._settings.objective
        losses = model.losses(self._settings)
        trainer = Trainer(model.plan, losses, self._settings, self._processes, self._self_training())
        if checkpoint:
            trainer.restore(checkpoint.optimizer)
        return trainer

    def _self_training(self) -> SelfTraining | None:
        """Return what gives the pseudo-labels, if anything does. Raise if unlabelled samples would go unused."""
        if not self._unlabelled:
            return None
        if self._settings.self_training and can_self_train(self._model):
            labelled = [self._train, self._dev]
            return SelfTraining(self._model, self._settings, labelled, self._unlabelled, self._processes)
        plan = self._model.plan
        if not has_loss_without_labels(plan, self._settings) and not learn_without_gold(plan):
            raise InputError(
                "Nothing would learn from unlabelled samples. That takes self_training=True and a learner with "
                'gradients on a concept\'s label, or objective="constraints", or two learners on one property.'
            )
        return None

    def _conclude(self, unscored: Epoch, callbacks: Callbacks) -> None:
        """Score an epoch, record it, keep it if it is the best, and report it."""
        epoch = self._processes.from_leader(lambda: self._scored(unscored))
        self._history.append(epoch)
        self._model.history = self._history  # a callback may have loaded other weights, with their history
        if self._folder:
            self._folder.keep_scored(self._model.state(), is_best=epoch.best)
        elif self._processes.leads and self._dev and epoch.best:
            self._best = deepcopy(self._model.state())
        if self._settings.prints:
            announce(str(epoch))
        callbacks.after_epoch(epoch)

    @torch.no_grad()
    def _scored(self, epoch: Epoch) -> Epoch:
        """Weigh the learners, measure on the dev data, and return the epoch with its scores and whether it is best."""
        model = self._model
        model.mix(mixing_weights(model, self._held_out, self._settings.batch_size) if self._mixes else {})
        return self._scorer.scored(epoch, self._history) if self._dev else epoch

    def _take_best(self) -> None:
        """Take back the best epoch's weights, and keep the later epochs in its learning curves."""
        best = read_model(self._folder.path) if self._folder else self._best
        assert best is not None
        self._model.restore(best, self._where)
        self._model.history = self._history
        if self._folder:
            update_training(self._folder.path, self._model.state().training)

    def _tune(self) -> None:
        """Tune the best epoch's scores on the dev data, and keep that with it."""
        model = self._model
        if not (self._settings.tune and self._dev and model.targets.decisions):
            return
        model.history = self._history
        tuned, outcome = tune_on_dev(model, self._train, self._dev, self._settings.batch_size)
        if tuned is not None and self._lowers_measure(tuned):
            tuned = None
            outcome = "Not tuned, since that would lower the measure, though it raises the dev F1."
        model.tuned = tuned
        if self._folder:
            update_training(self._folder.path, model.state().training)
        if self._settings.prints:
            announce(outcome)

    def _lowers_measure(self, tuned: Tuned) -> bool:
        """Tuning aims at "f1", and leaves the loss as it is. It may do so at the cost of any other measure."""
        if self._settings.measure in ("f1", "loss"):
            return False
        untuned_score = self._scorer.score()
        self._model.tuned = tuned
        try:
            return self._scorer.score() < untuned_score
        finally:
            self._model.tuned = None

    def _follow_leader(self) -> None:
        """Give every process the leader's model."""
        if self._processes.size > 1:
            saved = self._processes.from_leader(self._model.state)
            if not self._processes.leads:
                self._model.restore(saved, "the first process")
        self._model.history = self._history

    @property
    def _where(self) -> str:
        return str(self._folder.path) if self._folder else "this training"

    def _state_of_gold(self) -> str:
        """Say how many constraints the training data's gold labels break."""
        inference = self._model.inference
        size = f"{len(self._train)} samples"
        if needs_learners(inference):
            return f"{size}; their rows come from a learner, so Program.check needs the trained model"
        try:
            violations = gold_violations(inference, self._train, _SECONDS_TO_CHECK_GOLD)
        except TimeLimitError:
            return f"{size}; checking their gold labels takes long, so it is left to Program.check"
        noun = "violation" if len(violations) == 1 else "violations"
        summary = f"{size}, with {len(violations)} {noun} of the constraints in the gold labels"
        if violations:
            summary += f". Program.check lists them. The first:\n  {violations[0]}"
        return summary

    def _is_out_of_patience(self) -> bool:
        """Whether none of the last `patience` epochs was the best. Self-training first gets as many to show itself."""
        patience = self._settings.patience
        if patience is None or not self._history:
            return False
        is_before_self_training = len(self._history) < self._mixture.epochs_before_self_training + patience
        if self._unlabelled and self._settings.self_training and is_before_self_training:
            return False
        return not any(epoch.best for epoch in self._history[-patience:])
