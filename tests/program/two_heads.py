"""A script for several processes. Its second head has labels in few samples, and no rows in others."""

from torch import nn

from regr import Concept, Program
from regr.sensor import LabelSensor, LogisticRegressionLearner, ModuleLearner, ReaderSensor

basket, item, fruit, tool = map(Concept, ("basket", "item", "fruit", "tool"))
basket.contains(item)
fruit.is_a(item)
tool.is_a(item)
fruit.not_a(tool)
item["size"] = ReaderSensor("sizes")
for kind in (fruit, tool):
    kind["label"] = LabelSensor("kinds")
    kind["label"] = LogisticRegressionLearner(item["size"])
basket["weight"] = ReaderSensor("weight")
basket["price"] = ReaderSensor("price")
basket["price"] = ModuleLearner(nn.Linear(1, 1), basket["weight"])

program = Program(basket, epochs=3, batch_size=4, learning_rate=0.1, weight_decay=0.3, multiplier_rate=1)
