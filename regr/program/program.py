"""The learning-based program: a graph with its sensors, ready to be trained and asked.

The `Model` holds all that is learned, and its `plan` is the sensors, wired together. An `Outcome` is the answers for
one batch, and a `Prediction` is one sample's view of those.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, Unpack

import torch
from torch.nn.modules.module import _IncompatibleKeys

from regr.data import Format, JsonLines, Tabular
from regr.data.exchange import data_frame, read_samples, write_predictions
from regr.errors import DeclarationError, InputError
from regr.graph import Concept, Graph, Property
from regr.program.blueprint.left_out import require_nothing_left_out
from regr.program.blueprint.writing import write_blueprint
from regr.program.decoding.checking import GoldViolation, gold_violations, needs_learners
from regr.program.devices import choose_device, own_random_state
from regr.program.evaluation import Evaluation
from regr.program.files_read import FilesRead
from regr.program.history import Epoch
from regr.program.inputs.frames import frame_samples
from regr.program.inputs.joining import ColumnJoiner
from regr.program.inputs.keys import require_labels, without_gold
from regr.program.inputs.samples import SampleSet, as_samples, batch_count, rereadable
from regr.program.losses.overrides import LossFunction, checked_functions, checked_weights
from regr.program.measures import MeasureSetting
from regr.program.model.locking import locked_for_saving
from regr.program.model.model import Model
from regr.program.model.storage import read_model, write_model
from regr.program.predictions.measuring import FullMeasurement
from regr.program.predictions.outcome import Outcome
from regr.program.predictions.prediction import Prediction
from regr.program.progress import SolveReporter, solve_reporter, with_bar
from regr.program.queries import mean_losses, values_by_sample
from regr.program.settings import (
    EpochCallbacks,
    ObjectiveName,
    OptimizerFactory,
    ProgressSetting,
    ScheduleSetting,
    SettingChanges,
    Settings,
    StepCallbacks,
)
from regr.program.training.online import OnlineTraining
from regr.program.training.processes import ProcessGroup
from regr.program.training.run import TrainingRun
from regr.program.weights import joined_modules, load_weights, state_dict_of
from regr.sensor.batch import Batch, batches
from regr.tuning import Tuned

if TYPE_CHECKING:
    import pandas as pd

Location: TypeAlias = str | PathLike[str]
Data: TypeAlias = Location | Iterable[Mapping[str, Any]]


class Program:
    """Trains the learners of a graph, and predicts under its constraints. Make it after the last assignment.

    Wherever a method takes data, that is a file, a DataFrame, a torch data set or any iterable of dicts.

    Args:
        graph: a graph, or any concept in it.
        format: how files are read and written. By default, as each one's extension says.
        weights: factors for the losses of some properties. A concept stands for its label.
        losses: functions of (output, label) in place of the derived ones. They get the rows with a known label.
        objective: "independent" losses; the "likelihood" under the constraints; a "margin" through the decoder; or
            independent losses and one for the "constraints", which needs no labels.
        multiplier_rate: how fast the constraint loss raises the weight of an axiom that is broken.
        epochs: how many times `fit` goes through the training data, at most.
        batch_size: the samples in one step, and in one call of the decoder.
        learning_rate: the peak. It rises over the first steps, and then follows the `schedule`.
        warmup: the share of the steps over which the learning rate rises.
        weight_decay: that of the default optimizer.
        clip: the greatest norm of a step's gradient, or None for no limit.
        patience: stop after this many epochs without a better score on the dev data. None never stops early.
        dev_time_limit: seconds of decoding for each batch of dev or unlabelled data, or None for no limit.
        agreement: the weight of the loss between two learners on one property.
        tune: whether to tune the scores on the dev data after the last epoch, so that the decoded output is best.
        self_training: whether unlabelled samples teach through their own decoded labels.
        seed: fixes the built-in learners' first weights, the order of the samples and the dropout.
        optimizer: makes an optimizer from parameter groups, as `torch.optim.SGD` does. By default, AdamW.
        progress: True prints to standard error, and False is silent. A function is called with each `Epoch`.
        measure: the dev score, which chooses the epoch: "f1", "entity_f1", "relation_f1", "macro_f1" or "loss"; a list
            of concepts, for their F1; or a function of an `Evaluation` that is higher for a better model.
        schedule: how the learning rate goes on from its peak: "linear", "cosine", "constant" or "plateau". Or a
            function of the optimizer and the number of steps that returns a torch scheduler.
        on_step: a function, or a list of them, that `fit` calls with each `Step`. It may raise `StopTraining`.
        on_epoch: likewise with each `Epoch`, once that is scored and its checkpoint is written.
        device: where the learners and the losses run, such as "cpu" or "cuda:1". By default, a CUDA GPU if there is
            one. A saved model does not depend on it.

    Attributes:
        settings: the arguments from `objective` on, as `Settings`.
        files_read: what `write` must not replace.
    """

    def __init__(
        self,
        graph: Graph | Concept,
        format: Format | None = None,
        *,
        weights: Mapping[Property | Concept, float] | None = None,
        losses: Mapping[Property | Concept, LossFunction] | None = None,
        objective: ObjectiveName = Settings.objective,
        multiplier_rate: float = Settings.multiplier_rate,
        epochs: int = Settings.epochs,
        batch_size: int = Settings.batch_size,
        learning_rate: float = Settings.learning_rate,
        warmup: float = Settings.warmup,
        weight_decay: float = Settings.weight_decay,
        clip: float | None = Settings.clip,
        patience: int | None = Settings.patience,
        dev_time_limit: float | None = Settings.dev_time_limit,
        agreement: float = Settings.agreement,
        self_training: bool = Settings.self_training,
        tune: bool = Settings.tune,
        seed: int = Settings.seed,
        optimizer: OptimizerFactory | None = Settings.optimizer,
        progress: ProgressSetting = Settings.progress,
        measure: MeasureSetting = Settings.measure,
        schedule: ScheduleSetting = Settings.schedule,
        on_step: StepCallbacks = None,
        on_epoch: EpochCallbacks = None,
        device: str | torch.device | None = None,
    ) -> None:
        if not isinstance(graph, Graph | Concept) or not isinstance(format, Format | None):
            raise DeclarationError("Program takes a graph or a concept, and then a Format such as JsonLines().")
        self.graph = graph.graph if isinstance(graph, Concept) else graph
        self.format = format or JsonLines()
        self.settings = Settings(
            objective=objective,
            multiplier_rate=multiplier_rate,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            warmup=warmup,
            weight_decay=weight_decay,
            clip=clip,
            patience=patience,
            dev_time_limit=dev_time_limit,
            agreement=agreement,
            self_training=self_training,
            tune=tune,
            seed=seed,
            optimizer=optimizer,
            progress=progress,
            measure=measure,
            schedule=schedule,
            on_step=on_step,
            on_epoch=on_epoch,
        )
        self._vectors = format.vectors if isinstance(format, Tabular) else {}
        self.model = Model(
            self.graph, checked_weights(weights), checked_functions(losses), self.settings, self._vectors
        )
        self.model.plan.device = choose_device(device)
        self._online: OnlineTraining | None = None
        self.files_read = FilesRead(self.model.plan)

    @property
    def device(self) -> torch.device:
        """Where the learners and the losses run."""
        return self.model.plan.device

    @property
    def losses(self) -> dict[Property, str]:
        """The loss that was derived for each property: "binary", "categorical", "regression" or "agreement"."""
        derived: dict[Property, str] = {}
        for target, output_type in self.model.targets.objectives.items():
            # A learner with nothing beside it to be compared with has no loss.
            if len(target.assignments) > 1:
                has_gold = target in self.model.plan.labels
                derived[target] = output_type.name if has_gold else "agreement"
        return derived

    @property
    def history(self) -> list[Epoch]:
        """The learning curves: each epoch of the last `fit`. They are saved and loaded with the model."""
        return list(self.model.history)

    @property
    def tuned(self) -> Tuned | None:
        """What the last `fit` learned about decoding from its dev data, if that helped. It is saved with the model."""
        return self.model.tuned

    def parameters(self) -> Iterator[torch.nn.Parameter]:
        """Return the weights of all the learners' torch modules, each once. Frozen ones are among them.

        Raises:
            ModelError: if a built-in learner has no weights yet. It gets them in the first training, or by loading.
        """
        return joined_modules(self.model).parameters()

    def named_parameters(self) -> Iterator[tuple[str, torch.nn.Parameter]]:
        """Return the same with their names: the learner's first property and the module's own, as "dog[label].bias"."""
        return joined_modules(self.model).named_parameters()

    def state_dict(self) -> dict[str, Any]:
        """Return the modules' weights and buffers by name. As in torch, the tensors are the live ones.

        The dict's `_metadata` carries the rest of a trained model, such as its vocabularies.
        """
        return state_dict_of(self.model)

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True) -> _IncompatibleKeys:
        """Copy weights into the modules, and return the `missing_keys` and the `unexpected_keys`.

        Args:
            state_dict: what `state_dict` returned, which an untrained program takes too; or any dict with such names.
            strict: whether the names must be exactly this program's.

        Raises:
            StateDictError: if names or shapes do not fit. The weights are then as they were.
            ModelError: if the dict describes the model of another script.
        """
        self._online = None
        with torch.random.fork_rng(devices=[]):  # building the modules draws numbers
            return load_weights(self.model, state_dict, strict=strict)

    def check(self, data: Data, *, time_limit: float | None = None) -> list[GoldViolation]:
        """Return the instances of hard constraints that the gold labels break. Unknown labels break nothing.

        It needs no training, unless a learner proposes the parts that have the labels or what a constraint reads.

        Args:
            data: samples with gold labels.
            time_limit: seconds for each batch. `TimeLimitError` is raised if that gives no verdict.
        """
        samples = self._labelled(data, "data to check")
        inference = self.model.inference_for(samples)
        if needs_learners(inference):
            self.model.require_started()
        progress = SolveReporter(is_check=True) if self.settings.prints else None
        return gold_violations(inference, samples, time_limit, progress)

    def fit(
        self,
        train: Data,
        dev: Data | None = None,
        *,
        unlabelled: Data | None = None,
        out: Location | None = None,
        resume: bool = False,
        overwrite: bool = False,
        **settings: Unpack[SettingChanges],
    ) -> list[Epoch]:
        """Train, going on from what was learned so far, and end with the epoch that did best on `dev`.

        Args:
            train: samples with gold labels.
            dev: other samples with gold labels, for choosing the epoch, for stopping early and for tuning.
            unlabelled: more samples to train on, by self-training. Their gold labels are not read.
            out: a folder for the best model and a checkpoint, both written after each epoch.
            resume: go on from the checkpoint in `out`, if there is one.
            overwrite: replace a model that `out` holds.
            **settings: any of `Settings`, in place of the program's own for this call.

        Returns:
            The record of each epoch.

        Raises:
            ModelError: if `out` holds a model already, is in use, or has the checkpoint of other data or settings.
            TrainingError: if a loss or a gradient is not finite.
        """
        chosen = self.settings.changed(settings)
        if (resume and overwrite) or ((resume or overwrite) and out is None):
            raise InputError("Give `resume` or `overwrite`, not both, and with the folder `out`.")
        if "measure" in settings and dev is None:
            raise InputError("The measure is taken on the dev data. Give `dev`, or leave out `measure`.")
        require_nothing_left_out(chosen, has_dev=dev is not None)
        folder = None if out is None else Path(out)
        if folder is not None:
            self.files_read.add_model(folder)
            self._update_blueprint()

        samples = self._labelled(train, "training data", every=True)
        with self.model.taking_types_from(samples), own_random_state(self.device):
            unlabelled_samples = [] if unlabelled is None else self._unlabelled(unlabelled)
            dev_samples = [] if dev is None else self._labelled(dev, "dev data")
            self._online = None
            run = TrainingRun(self.model, chosen, samples, dev_samples, folder, unlabelled_samples, self.format)
            return run.complete(resume=resume, overwrite=overwrite)

    def partial_fit(self, data: Data) -> float:
        """Learn from more samples, in their order and at the peak learning rate, and return their mean loss.

        Args:
            data: samples with gold labels. If this is the first training, they settle the vocabularies and the losses.
        """
        samples = list(self.read(data))
        if not samples:
            return 0.0
        if self._online is None:
            self._online = OnlineTraining(self.model, self.settings, samples)
        else:
            require_labels(self.model.plan, samples, "training data", every=False)
        self.model.tuned = None  # it was for scores that are about to change
        return self._online.learn(samples, self.settings.batch_size)

    @torch.no_grad()
    def evaluate(
        self,
        data: Data,
        *,
        time_limit: float | None = None,
        watch: Callable[[Batch, Outcome], object] | None = None,
    ) -> Evaluation:
        """Measure against the gold labels, without inference and with it.

        Args:
            data: samples with gold labels.
            time_limit: seconds, for each batch, after which to settle for the best consistent output so far.
            watch: is called with each batch and its answers.
        """
        samples = self._labelled(data, "data to evaluate on")
        batch_size = self.settings.batch_size
        measurement = FullMeasurement(self.model.targets, self.model.losses(self.settings), self.format)

        stream = batches(self.model.plan, samples, batch_size)
        for batch in with_bar(stream, "evaluating", batch_count(len(samples), batch_size), self.settings):
            outcome = Outcome(self.model, batch, time_limit=time_limit, progress=solve_reporter(self.settings))
            measurement.add(batch, outcome)
            if watch:
                watch(batch, outcome)
        return measurement.evaluation()

    def predict(self, data: Data, *, inference: bool = True, time_limit: float | None = None) -> list[Prediction]:
        """Return a prediction for each sample.

        Args:
            data: the samples. Their gold labels are never read.
            inference: without it, the learners' own answers are returned, which may break constraints.
            time_limit: seconds, for each batch, after which to settle for the best consistent output so far.
        """
        return list(self.stream(data, inference=inference, time_limit=time_limit))

    def stream(self, data: Data, *, inference: bool = True, time_limit: float | None = None) -> Iterator[Prediction]:
        """Yield a prediction for each sample, taking the samples a batch at a time.

        Args:
            data: the samples. Their gold labels are never read.
            inference: as for `predict`.
            time_limit: as for `predict`.
        """
        self.model.require_started()
        for batch in batches(self.model.plan, self.read(data), self.settings.batch_size):
            progress = solve_reporter(self.settings)
            with torch.no_grad():
                outcome = Outcome(self.model, batch, inference=inference, time_limit=time_limit, progress=progress)
            yield from (Prediction(outcome, place) for place in range(len(outcome.samples)))

    def query(self, source: Property, data: Data) -> list[Any]:
        """Return any property for each sample: its value, or for parts and tuples the values of its rows.

        Args:
            source: the property, such as `word["vector"]`.
            data: the samples.
        """
        return values_by_sample(self.model, source, self.read(data), self.settings.batch_size)

    def loss(self, data: Data) -> dict[Property | str, float]:
        """Return each property's weighted loss, as the mean over the samples. An objective's is under its name.

        Args:
            data: samples with gold labels.
        """
        return mean_losses(self.model, self.settings, list(self.read(data)))

    def save(self, folder: Location) -> None:
        """Write the model, as safetensors and JSON. `regr.load` opens it without the script.

        Args:
            folder: it is made if need be. A model that it holds is replaced, in one step.

        Raises:
            ModelError: if a running training is writing to the folder.
            OutputError: if the disk is full. The folder is then as it was.
        """
        # Of several processes that train together, only the first writes.
        if not ProcessGroup.launched().leads:
            return
        self.files_read.add_model(Path(folder))
        self._update_blueprint()
        saved = self.model.state()
        with locked_for_saving(Path(folder)):
            write_model(Path(folder), saved)

    def load(self, folder: Location) -> Self:
        """Take the state of a saved model, and return this program. No code is run from the folder.

        Args:
            folder: what `save` or `fit` wrote, in a program with the same declaration.

        Raises:
            ModelError: if the model is missing, damaged, too new, or from another script.
        """
        self._online = None
        with torch.random.fork_rng(devices=[]):  # building the modules draws numbers
            self.model.restore(read_model(Path(folder)), str(folder))
        self.files_read.add_model(Path(folder))
        return self

    def read(self, data: Data) -> Iterable[Mapping[str, Any]]:
        """Return data as samples. Once the program is trained, a table's columns get the types that it was trained on.

        Args:
            data: a file, a DataFrame, or samples. Those change only where `Tabular` joins their columns.
        """
        if isinstance(data, str | PathLike):
            self.files_read.add([Path(data)])
            return read_samples(Path(data), self.format, self.model.keys())
        if hasattr(data, "iloc"):
            return frame_samples(data, self._vectors, self.model.keys())
        if self._vectors:
            return ColumnJoiner(self._vectors, self.model.keys()).all_of(as_samples(data))
        return as_samples(data)

    def write(
        self,
        path: Location,
        predictions: Iterable[Prediction],
        *,
        base: str | None = None,
        used: Sequence[str] = (),
        first: int = 0,
        overwrite: bool = False,
    ) -> None:
        """Write predictions to a file, whole or not at all.

        Args:
            path: its extension names the format. With any other extension, the format is the program's.
            predictions: what `predict` or `stream` gave.
            base: for RDF, what the individuals' IRIs start with.
            used: for RDF, the files to name as their provenance.
            first: the number of the first sample, where the file is a later shard of the output.
            overwrite: replace even a file that the program reads. Any other file is replaced without this.

        Raises:
            InputError: if the file is the program's data, model, script, ontology or word vectors.
        """
        path = Path(path)
        if not overwrite:
            predictions = self.files_read.guarding(path, predictions)
        keys = self.model.keys()
        write_predictions(path, predictions, self.format, keys, self.graph, base=base, used=used, first=first)
        self.files_read.add_output(path)

    def to_frame(self, predictions: Iterable[Prediction]) -> pd.DataFrame:
        """Return a DataFrame with a row for each thing that holds, and for each that inference removed.

        Args:
            predictions: what `predict` or `stream` gave.
        """
        return data_frame(predictions)

    def _update_blueprint(self) -> None:
        """Have the model's next states say what the script declares, which may have changed since the last."""
        model = self.model
        model.blueprint = write_blueprint(self.graph, self.format, self.settings, model.weights, model.functions)

    def _labelled(self, data: Data, what: str, *, every: bool = False) -> SampleSet:
        """Read data that must have samples and gold labels: some, or with `every` all that the program has."""
        samples = rereadable(self.read(data))
        if isinstance(data, str | PathLike):
            what = f"{what} in {data}"
        if not samples:
            raise InputError(f"The {what} has no samples.")
        require_labels(self.model.plan, samples, what, every=every)
        return samples

    def _unlabelled(self, data: Data) -> SampleSet:
        samples = list(without_gold(self.model.plan, self.read(data)))
        if not samples:
            raise InputError("The unlabelled data has no samples.")
        return samples
