"""Entities and their relations on a small pretrained encoder. It needs: pip install 'regr[transformers]'"""

from pathlib import Path

from regr import Concept, Program, load_ontology
from regr.data import EntityRelationCorpus
from regr.sensor import *

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

graph = load_ontology(Path(__file__).parents[1] / "ontologies" / "emr.owl")
sentence = graph["sentence"]
phrase = graph["phrase"]
pair = Concept("pair")
sentence.contains(phrase)
pair.has_a(phrase, phrase)

# Each concept, and what the data calls it.
ENTITIES = dict(people="Peop", organization="Org", location="Loc", other="Other")
RELATIONS = dict(work_for="Work_For", live_in="Live_In", located_in="Located_In", orgbase_on="OrgBased_In", kill="Kill")

phrase["text"] = ReaderSensor("tokens")
phrase["context"] = TransformerLearner(ENCODER, phrase["text"], freeze="embeddings", learning_rate=2e-4)
phrase["shape"] = FunctionSensor(word_shape, phrase["text"])  # the encoder does not see capitals
phrase["case"] = EmbedderLearner("shapes", 32, phrase["shape"], pieces=shape_pieces)
phrase["encoding"] = DenseLearner(phrase["context"], phrase["case"], size=256, dropout=0.1)

# Only phrases that may be entities are paired.
phrase["likely"] = LikelySensor(*(graph[name]["label"] for name in ENTITIES))
phrase["compact"] = DenseLearner(phrase["context"], phrase["case"], size=128, dropout=0.1)
pair["candidates"] = CandidateSensor(among=phrase["likely"])
pair["distance"] = DistanceSensor()
pair["between"] = BetweenSensor(phrase["compact"])
pair["encoding"] = DenseLearner(phrase["compact"], pair["between"], pair["distance"], size=128)

for name, label in ENTITIES.items():
    graph[name]["label"] = LabelSensor("entities", label)
    graph[name]["label"] = LogisticRegressionLearner(phrase["encoding"])
for name, label in RELATIONS.items():
    graph[name].is_a(pair)
    graph[name]["label"] = LabelSensor("relations", label)
    graph[name]["label"] = LogisticRegressionLearner(pair["encoding"])

program = Program(graph, EntityRelationCorpus(), epochs=6, batch_size=16, learning_rate=0.002, warmup=0.1)
