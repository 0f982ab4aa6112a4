"""Sensors and learners: what is assigned to the properties of concepts."""

from regr.sensor.base import Learner, Sensor, SensorError
from regr.sensor.candidates import CandidateSensor, LikelySensor
from regr.sensor.features import ConcatSensor, DistanceSensor, PoolSensor, WindowSensor
from regr.sensor.fitted import Examples, FittedLearner
from regr.sensor.images import JitterSensor
from regr.sensor.labels import LabelSensor
from regr.sensor.modules import ModuleLearner, TorchLearner
from regr.sensor.neural import DenseLearner, LogisticRegressionLearner, RNNLearner
from regr.sensor.readers import FunctionSensor, ReaderSensor, SplitSensor
from regr.sensor.spans import word_spans
from regr.sensor.stretches import BetweenSensor, CoverSensor
from regr.sensor.syntax import Parser, SyntaxSensor
from regr.sensor.tabular import HierarchicalLearner, ScaleSensor
from regr.sensor.text import shape_pieces, word_pieces, word_shape
from regr.sensor.transformer import TransformerLearner
from regr.sensor.trees import AncestorSensor, DependencySensor
from regr.sensor.uniform import UniformLearner
from regr.sensor.words import EmbedderLearner, VocabularySensor

__all__ = [
    "AncestorSensor",
    "BetweenSensor",
    "CandidateSensor",
    "ConcatSensor",
    "CoverSensor",
    "DenseLearner",
    "DependencySensor",
    "DistanceSensor",
    "EmbedderLearner",
    "Examples",
    "FittedLearner",
    "FunctionSensor",
    "HierarchicalLearner",
    "JitterSensor",
    "LabelSensor",
    "Learner",
    "LikelySensor",
    "LogisticRegressionLearner",
    "ModuleLearner",
    "Parser",
    "PoolSensor",
    "RNNLearner",
    "ReaderSensor",
    "ScaleSensor",
    "Sensor",
    "SensorError",
    "SplitSensor",
    "SyntaxSensor",
    "TorchLearner",
    "TransformerLearner",
    "UniformLearner",
    "VocabularySensor",
    "WindowSensor",
    "shape_pieces",
    "word_pieces",
    "word_shape",
    "word_spans",
]
