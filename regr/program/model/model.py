"""All that a program has learned: its sensors' states, how its outputs are read, and the types of its inputs.

A target's output type says how its learner's output is read: as yes or no, as a class or as a quantity. In `Targets`
and in a saved model, those are called `objectives`. A group is the yes-or-no targets of one kind of row, and the
`decisions` are the groups of concepts' labels, which the decoder settles. A group's `blocks` are the columns of each
learner, and its `choices` are those of each softmax.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cached_property
from itertools import islice

from regr.data.keys import ColumnType, Keys
from regr.errors import DeclarationError, RegrError, first_few
from regr.graph import Graph, Property
from regr.inference import ScoreKind
from regr.logic import Superclasses
from regr.program.decoding.decoder import ProgramDecoder
from regr.program.errors import ModelError
from regr.program.history import Epoch
from regr.program.inputs.column_types import types_in_samples, types_in_sensors
from regr.program.inputs.keys import keys_of
from regr.program.inputs.samples import SampleSet
from regr.program.losses.derived import Losses
from regr.program.losses.objectives import ConstrainedObjective
from regr.program.losses.overrides import LossFunction
from regr.program.model.declaration import ScriptDeclaration
from regr.program.model.former_names import with_current_names
from regr.program.model.preparation import choose_output_types, is_yes_or_no, prepare, undone_on_error
from regr.program.model.storage import SavedModel
from regr.program.model.validation import validate_constraints, validate_samples
from regr.program.settings import Settings
from regr.program.targets.grouping import Targets, find_targets
from regr.program.targets.outputs import BINARY, OutputType
from regr.sensor import HierarchicalLearner
from regr.sensor.base import LABEL, Node
from regr.sensor.wiring import wire
from regr.tuning import Tuned

_DIFFERENCES_SHOWN = 5


class Model:
    """A program's sensors with its targets, the properties that it predicts.

    How each target is read depends on the data. So a model has *started* only once it is first trained, or loaded.

    Args:
        weights, functions: the user's factors and loss functions for some targets.
        vectors: the columns of a table that each key of a sample is made of.

    Attributes:
        plan: the sensors, wired together.
        column_types: the type of each key in the first training's samples.
        nominal: the values of each of ARFF's nominal columns in the files so far.
        features: the names of the attributes of ARFF that `features` is made of, in their order.
        history: each epoch of the last training.
        tuned: how the scores are changed before they are decoded, if at all.
        blueprint: the program as data, which goes into each state. The program sets it before any is written.
    """

    def __init__(
        self,
        graph: Graph,
        weights: Mapping[Property, float],
        functions: Mapping[Property, LossFunction],
        settings: Settings,
        vectors: Mapping[str, Sequence[str]],
    ) -> None:
        labelled = [concept for concept in graph.concepts if concept[LABEL].assignments]
        self.plan = wire(graph, Superclasses(graph, labelled))
        self.column_types: dict[str, ColumnType] = {}
        self.nominal: dict[str, list[str]] = {}
        self.features: list[str] = []
        self.history: list[Epoch] = []
        self.tuned: Tuned | None = None
        self.blueprint: bytes | None = None
        self.objective: str = settings.objective  # of the latest training
        self._mixing: dict[Node, float] = {}
        self.weights = weights
        self.functions = functions
        self._vectors = vectors
        self._declared = find_targets(self.plan, constraints_teach=settings.objective != "independent")
        self._targets: Targets | None = None
        self._inference: ProgramDecoder | None = None
        self._compiled_constraints: object = None

        for target in (*weights, *functions):
            if target not in self._declared:
                raise DeclarationError(
                    f"{target} has a weight or a loss function, but this program does not predict it."
                )
        has_no_loss = all(len(target.assignments) == 1 for target in self._declared)
        if has_no_loss and all(node.sensor.ready for node in self.plan.nodes):  # its modules came trained
            self._settle({})

    @property
    def started(self) -> bool:
        return self._targets is not None

    def require_started(self) -> Targets:
        if self._targets is None:
            raise ModelError("The program is not trained yet. Call fit, or load a saved model.")
        return self._targets

    @property
    def targets(self) -> Targets:
        return self.require_started()

    @property
    def inference(self) -> ProgramDecoder:
        """The decoder, which is made anew once the graph has gained a constraint."""
        graph = self.plan.graph
        constraints = (graph.outline, len(graph.requirements), len(graph.closed))  # the outline is new after any axiom
        if self._inference is None or constraints != self._compiled_constraints:
            self._inference = ProgramDecoder(self.plan, self.targets.decisions)
            self._compiled_constraints = constraints
        self._inference.apply(self.tuned)
        return self._inference

    @property
    def score_kind(self) -> ScoreKind:
        """What the learners' scores are. Only heads that each learned alone give estimates.

        An estimate is a guess at one label's own probability. Evidence adds up to the score of a whole output.
        """
        groups = self.targets.decisions
        learners = [block.node.sensor for group in groups for block in group.blocks]
        is_conditional = any(isinstance(learner, HierarchicalLearner) for learner in learners)
        softmax_columns = sum(len(choice.columns) for group in groups for choice in group.choices)
        is_all_softmax = softmax_columns == sum(len(group.properties) for group in groups)
        is_joint = self.objective in ("likelihood", "margin")
        return "evidence" if is_joint or is_conditional or is_all_softmax else "estimate"

    def inference_for(self, samples: SampleSet) -> ProgramDecoder:
        """Return the decoder, or before training the one that these gold labels call for."""
        if self.started:
            return self.inference
        self.plan.require_current()
        yes_or_no = {}
        for target, output_type in self._declared.items():
            if output_type == BINARY or is_yes_or_no(self.plan, target, samples):
                yes_or_no[target] = BINARY
        return ProgramDecoder(self.plan, Targets(self.plan, yes_or_no).decisions)

    def mix(self, weights: Mapping[Node, float]) -> None:
        """Set how much each learner counts where several score one concept. Any other counts 1."""
        self._mixing = dict(weights)
        for group in self.targets.decisions:
            group.mixing = self._mixing

    def keys(self) -> Keys:
        """Return what the reader of a file must know to give samples as this model takes them."""
        declared = keys_of(self.plan)
        types = {**self.column_types, **declared.types}
        return replace(declared, nominal=self.nominal, features=self.features, types=types)

    def losses(self, settings: Settings) -> Losses:
        """Return the losses to train or to evaluate by, with that of the settings' objective."""
        objective = None
        if settings.objective != "independent":
            if not self.targets.decisions:
                raise DeclarationError(
                    f"The objective {settings.objective!r} reads the constraints, but no concept's label is predicted."
                )
            objective = ConstrainedObjective(self.inference, settings.objective, settings.multiplier_rate)
        return Losses(self.targets, self.weights, self.functions, settings.agreement, objective)

    @contextmanager
    def taking_types_from(self, train: SampleSet) -> Iterator[None]:
        """Settle the column types that are still open, for good unless the block fails before the model has started."""
        types_before = self.column_types
        unsettled = [key for key in keys_of(self.plan).plain if key not in types_before]
        if unsettled:
            self.column_types = types_before | types_in_samples(train, unsettled)
        try:
            yield
        finally:
            if not self.started:
                self.column_types = types_before

    def start(self, train: SampleSet, dev: SampleSet, batch_size: int, *, fit: bool) -> None:
        """Prepare the sensors and settle the targets if that is still to do, and check the data and the constraints.

        Args:
            fit: whether to fit the learners without gradients too.
        """
        self.plan.require_current()
        targets_before = self._targets
        try:
            with undone_on_error(self.plan):
                prepare(self.plan, train, batch_size, fit=fit)
                if targets_before is None:
                    undecided = [target for target, output_type in self._declared.items() if output_type is None]
                    self._settle(choose_output_types(self.plan, undecided, train, batch_size))
                losses = Losses(self.targets, self.weights, self.functions, agreement=1, objective=None)
                validate_samples(self.plan, self.targets, train, batch_size, losses)
                validate_samples(self.plan, self.targets, dev, batch_size, losses)
                validate_constraints(self.inference, list(islice(train, 2)))  # some batch norms refuse one row
        except BaseException:
            self._targets = targets_before
            raise
        self.tuned = None  # it was for scores that are about to change

    def state(self) -> SavedModel:
        """Return the present state. It shares its arrays with the modules."""
        declaration = self._declaration
        output_types = self.targets.objectives
        return SavedModel(
            declaration=declaration.descriptions(),
            objectives={declaration.name(target): asdict(output_types[target]) for target in output_types},
            labels=declaration.label_names(),
            states={key: node.sensor.state() for key, node in declaration.nodes.items()},
            column_types=dict(self.column_types),
            training={
                "history": [asdict(epoch) for epoch in self.history],
                "nominal": self.nominal,
                "features": self.features,
                "mixing": {key: self._mixing[node] for key, node in declaration.nodes.items() if node in self._mixing},
                "tuned": None if self.tuned is None else self.tuned.as_dict(),
                "objective": self.objective,
            },
            blueprint=self.blueprint,
        )

    def restore(self, saved: SavedModel, where: str) -> None:
        """Take back a state, which messages say is from `where`."""
        is_format_1 = saved.column_types is None
        if is_format_1:
            saved = with_current_names(saved, self._declaration.concepts)
        self._require_same_declaration(saved, where)
        self._targets = None  # until every sensor has taken its state
        for key, node in self._declaration.nodes.items():
            try:
                node.sensor.restore(saved.states[key])
            except RegrError:
                raise
            except Exception as error:
                raise ModelError(
                    f"The model in {where} does not fit {node}: {type(error).__name__}: {error}\n"
                    "Use the script that it was trained with, or train again."
                ) from error

        output_types = {}
        for target in self._declared:
            fields = saved.objectives[self._declaration.name(target)]
            output_types[target] = OutputType(fields["name"], tuple(fields["shape"]), tuple(fields["classes"]))
        self._settle(output_types)
        self.mix({self._declaration.nodes[key]: weight for key, weight in saved.training.get("mixing", {}).items()})
        self.history = [Epoch(**epoch) for epoch in saved.training.get("history", ())]
        self.objective = saved.training.get("objective", self.objective)
        tuned = saved.training.get("tuned")
        self.tuned = None if tuned is None else Tuned.from_dict(tuned)
        self.nominal = dict(saved.training.get("nominal", {}))
        self.features = list(saved.training.get("features", ()))
        if saved.column_types is None:
            self.column_types = types_in_sensors(self.plan)
        else:
            self.column_types = dict(saved.column_types)

    @cached_property
    def _declaration(self) -> ScriptDeclaration:
        return ScriptDeclaration(self.plan, self._vectors)

    def _require_same_declaration(self, saved: SavedModel, where: str) -> None:
        """Raise, with the first few differences, unless the model was saved from this very script."""
        differences = self._declaration.differences(saved, self._declared)
        if not differences:
            return
        lines = [f"The model in {where} was trained with another script or ontology:"]
        lines += [f"  {difference}" for difference in first_few(differences, _DIFFERENCES_SHOWN)]
        lines.append("Use the ones that it was trained with, or train again.")
        raise ModelError("\n".join(lines))

    def _settle(self, chosen: Mapping[Property, OutputType]) -> None:
        """Fix the targets, with `chosen` for those whose output type the declaration leaves open."""
        output_types = {target: declared or chosen[target] for target, declared in self._declared.items()}
        self._targets = Targets(self.plan, output_types)
        self._inference = None
