"""The tutorial's program, with a soft rule. The models in menu_v2 and menu_v3 were trained with it."""

from pathlib import Path

import regr
from regr.sensor import EmbedderLearner, LabelSensor, LogisticRegressionLearner, ReaderSensor

graph = regr.load_ontology(Path(__file__).parents[2] / "ontologies" / "menu.omn")
pizza, topping = graph["pizza"], graph["topping"]
pizza.contains(topping).is_a(graph["has_topping"])

pizza["name"], topping["name"] = ReaderSensor("name"), ReaderSensor("toppings")
pizza["vector"] = EmbedderLearner("names", 8, pizza["name"])
topping["vector"] = EmbedderLearner("toppings", 8, topping["name"])

for name, key, rows in [("meat", "kinds", topping), ("vegetable", "kinds", topping), ("vegetarian", "diet", pizza)]:
    graph[name]["label"] = LabelSensor(key)
    graph[name]["label"] = LogisticRegressionLearner(rows["vector"])

[x] = regr.variables("x")
graph.require(topping(x) >> (graph["meat"](x) | graph["vegetable"](x)), weight=0.5, name="a topping has a kind")

program = regr.Program(graph, learning_rate=0.03, progress=False)

SAMPLES = [
    {"name": "garden", "toppings": ["leek", "tomato"], "kinds": ["vegetable", "vegetable"], "diet": "vegetarian"},
    {"name": "garden", "toppings": ["tomato"], "kinds": ["vegetable"], "diet": "vegetarian"},
    {"name": "garden", "toppings": ["bacon", "leek"], "kinds": ["meat", "vegetable"], "diet": []},
    {"name": "butcher", "toppings": ["ham", "bacon"], "kinds": ["meat", "meat"], "diet": []},
]
