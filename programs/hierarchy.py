"""Hierarchical multi-label classification of a table's rows, with probabilities that agree with the hierarchy.

The data is Clus ARFF, which declares its own hierarchy, or CSV with --ontology. It trains on --train and --valid.
"""

import argparse
import sys
from pathlib import Path

import regr
from regr.data import Tabular
from regr.data.files import refuse_overwriting
from regr.data.opening import open_table
from regr.data.writing import write_table
from regr.sensor import *


def declare(graph, labels, features):
    classes, row = graph.concepts, regr.Concept("row", iri="urn:regr:hierarchy#row", graph=graph)
    row["features"] = ReaderSensor("features")
    row["scaled"] = ScaleSensor(row["features"], noise=0.5)
    row["hidden"] = DenseLearner(row["scaled"], size=512)
    for concept in classes:
        concept["label"] = LabelSensor(labels)
        concept["label"] = HierarchicalLearner(row["hidden"], dropout=0.6)
    settings = dict(objective="likelihood", epochs=30, batch_size=64, learning_rate=0.003, weight_decay=1, clip=None)
    return classes, regr.Program(graph, Tabular(features=features), **settings)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=Path, required=True)
    parser.add_argument("--valid", type=Path, help="more rows to train on")
    parser.add_argument("--test", type=Path, required=True, help="the rows to predict; their labels are not read")
    parser.add_argument("--probabilities", type=Path, required=True, help="the CSV to write, a column a class")
    parser.add_argument("--ontology", type=Path, help="OWL or OBO, for CSV")
    parser.add_argument("--labels", help="the column that lists a row's classes; by default, the last")
    given = parser.parse_args()
    refuse_overwriting(given.probabilities, [given.train, given.valid, given.test, given.ontology], "--probabilities")

    graph = regr.load_ontology(given.ontology) if given.ontology else regr.load_hierarchy(given.train)
    columns = open_table(given.train).names
    labels = given.labels or columns[-1]
    classes, program = declare(graph, labels, [name for name in columns if name.lower() not in (labels.lower(), "id")])
    test = program.read(given.test)
    program.fit([sample for file in (given.train, given.valid) if file for sample in program.read(file)])

    rows = (prediction.probabilities() for prediction in program.stream(test))
    write_table(given.probabilities, [each.name for each in classes], ([row[each] for each in classes] for row in rows))


if __name__ == "__main__":
    try:
        main()
    except (regr.RegrError, OSError) as error:
        sys.exit(f"{type(error).__name__}: {error}")
