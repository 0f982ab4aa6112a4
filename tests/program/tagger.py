"""The script of the model in saved_v1/. Neither may change: that model must open in every release."""

from torch import nn

from regr import Concept, Program
from regr.sensor import (
    AncestorSensor,
    BetweenSensor,
    CandidateSensor,
    DenseLearner,
    DependencySensor,
    DistanceSensor,
    EmbedderLearner,
    LabelSensor,
    LikelySensor,
    LogisticRegressionLearner,
    ModuleLearner,
    PoolSensor,
    ReaderSensor,
    RNNLearner,
    VocabularySensor,
    WindowSensor,
    word_pieces,
)

sentence, word, people, firm, pair, works = map(Concept, ("sentence", "word", "people", "firm", "pair", "works"))
sentence.contains(word)
people.is_a(word)
firm.is_a(word)
people.not_a(firm)
pair.has_a(word, word)
works.is_a(pair)
works.has_a(people, firm)

word["text"] = ReaderSensor("words")
word["head"] = ReaderSensor("heads")
word["number"] = VocabularySensor(word["text"])
word["own"] = ModuleLearner(nn.Embedding(10, 2), word["number"])
word["vector"] = EmbedderLearner("words", 3, word["text"], pieces=word_pieces)
word["window"] = WindowSensor(3, word["vector"], word["own"])
word["state"] = RNNLearner(word["window"], hidden=3, dropout=0.1)
word["likely"] = LikelySensor(people["label"], firm["label"], probability=1e-4)
pair["candidates"] = CandidateSensor(among=word["likely"])
pair["distance"] = DistanceSensor()
pair["between"] = BetweenSensor(word["own"])
pair["ancestor"] = AncestorSensor(word["head"], word["own"])
pair["arc"] = DependencySensor(word["head"], word["own"])
pair["code"] = DenseLearner(word["state"], pair["distance"], pair["between"], pair["ancestor"], pair["arc"], size=4)
sentence["summary"] = PoolSensor(word["state"])

people["label"] = LabelSensor("tags", "P")
people["label"] = LogisticRegressionLearner(word["state"])
firm["label"] = LabelSensor("tags", "F")
firm["label"] = LogisticRegressionLearner(word["state"])
works["label"] = ReaderSensor("links")
works["label"] = LogisticRegressionLearner(pair["code"])
sentence["tense"] = ReaderSensor("tense")
sentence["tense"] = ModuleLearner(nn.Linear(6, 2), sentence["summary"])

program = Program(sentence, epochs=4, batch_size=2, learning_rate=0.1, progress=False)
