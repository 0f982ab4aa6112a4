"""The only classes and functions that a blueprint can name. Nothing else is imported or called on a folder's word.

Each is listed under the module that defines it, which is imported only when a blueprint names it. Blueprints have the
names alone, so a name must stay, but its module may change.

To list a class is to let any folder make it, with any data for arguments. If it opens a file, loads code or calls a
server, it must say so: see `local_arguments` and `accesses` in regr/storage/arguments.py.
"""

import sys
from collections.abc import Mapping
from importlib import import_module
from operator import attrgetter
from typing import Any

from regr.errors import DeclarationError


class BuiltIns:
    """A closed list of things, by name.

    Args:
        names_by_module: the names of each module's things, apart by spaces.
    """

    def __init__(self, names_by_module: Mapping[str, str]) -> None:
        self.homes = {name: module for module, names in names_by_module.items() for name in names.split()}

    def named(self, name: str) -> Any:
        """Return the thing with a name, or raise `ValueError` if it is not listed."""
        if name not in self.homes:
            raise ValueError(f"it names {name!r}, which is not built into this release of regr")
        try:
            module = import_module(self.homes[name])
        except ImportError as error:
            raise DeclarationError(f"{name} needs a library that is not installed: {error}.") from error
        return attrgetter(name)(module)

    def name_of(self, thing: object) -> str | None:
        """Return a thing's name, if it is listed. It cannot be from a module that nobody has imported."""
        for name, module in self.homes.items():
            if module in sys.modules and self.named(name) is thing:
                return name
        return None


CLASSES = BuiltIns(
    {
        "regr.data.conll": "Conll",
        "regr.data.corpus": "EntityRelationCorpus",
        "regr.data.formats": "JsonLines Tabular",
        "regr.sensor.candidates": "CandidateSensor LikelySensor",
        "regr.sensor.features": "ConcatSensor DistanceSensor PoolSensor WindowSensor",
        "regr.sensor.images": "JitterSensor",
        "regr.sensor.labels": "LabelSensor ValueLabelSensor",
        "regr.sensor.neural": "DenseLearner LogisticRegressionLearner RNNLearner",
        "regr.sensor.readers": "FunctionSensor ListedParts ReaderSensor SplitSensor",
        "regr.sensor.stretches": "BetweenSensor CoverSensor",
        "regr.sensor.syntax": "Parser SyntaxSensor",
        "regr.sensor.tabular": "HierarchicalLearner ScaleSensor",
        "regr.sensor.transformer": "TransformerLearner",
        "regr.sensor.trees": "AncestorSensor DependencySensor",
        "regr.sensor.uniform": "UniformLearner",
        "regr.sensor.words": "EmbedderLearner VocabularySensor",
        "regr.experts.expert": "Expert Recorded",
        "regr.experts.label_step": "LabelStep",
        "regr.experts.learners.concepts": "EPLearner MEPLearner",
        "regr.experts.learners.processes": "ProcessLearner",
        "regr.experts.methods.averages": "GlobalAverage LocalAverage Vote",
        "regr.experts.methods.coordination": "Heuristic Learned Passive",
        "regr.experts.methods.descent": "GradientDescent",
        "regr.experts.methods.ewh": "EWH",
        "regr.experts.methods.psl": "PSL",
        "regr.experts.methods.stacking.stack": "Stack",
        "regr.experts.process": "ExpertProcess",
        "regr.experts.services.client.expert": "HttpExpert",
        "regr.experts.steps": "SpanStep SpotStep",
        "regr.prompting.learner": "LanguageModelLearner",
        "regr.prompting.local": "LocalModel",
        "regr.prompting.remote": "RemoteModel",
        "regr.rules.learner": "RuleLearner",
        "regr.rules.swrl.loading": "RuleSources",
        "regr.rules.swrl.rules": "Rules",
        "regr.rules.swrl.sensor": "RuleSensor",
    }
)

# None of these reads or changes anything but its arguments.
FUNCTIONS = BuiltIns(
    {
        "builtins": "abs all any bool float int len list max min round sorted str sum tuple "
        "str.casefold str.lower str.split str.strip str.upper",
        "regr.sensor.text": "shape_pieces word_pieces word_shape",
        "regr.sensor.spans": "bounds_of runs_of_words",
        "regr.experts.learners.spans": "answers_of marked_spans",
        "torch.optim": "Adadelta Adagrad Adam Adamax AdamW NAdam RAdam RMSprop SGD",
    }
)
