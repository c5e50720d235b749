"""A waveform model beside a random forest on the same features and split: python -m tests.benchmarks.forest DATA MODEL

MODEL must have been trained on DATA without a refit, so that it has not seen the test files.
"""

import sys

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import accuracy_score, f1_score

import pdedge
from pdedge.datasets.dataset import open_dataset
from pdedge.datasets.splits import Splitter
from pdedge.reading.waveforms import AS_SAVED
from pdedge.training.decpd.architecture import DecPDTraining
from pdedge_export.frontend import host_extractor

SECTORS = 12
CODES = 204  # that `replay` spreads a record over


def summary(features):
    """Each feature's mean, deviation, minimum and maximum, and its mean and maximum in each sector of the window."""
    whole = [measure(features, 0) for measure in (np.mean, np.std, np.min, np.max)]
    sectors = [measure(sector, 0) for sector in np.array_split(features, SECTORS) for measure in (np.mean, np.max)]
    return np.concatenate(whole + sectors)


def in_eight_bits(record, rng):
    code = np.ptp(record) / CODES
    return ((record / code).round() + rng.normal(0, 0.5, len(record))).round() * code


def compare(folder, model):
    """Accuracy and macro F1 on the test files, of the forest, the model, and the model on 8-bit samples."""
    record, settings, rng = model.manifest.training, model.manifest.waveform, np.random.default_rng(0)
    assert not record["refitted"], "the model has seen the test files; train it with --no-refit"
    with open_dataset(folder) as data:
        sketches = data.load(lambda path: DecPDTraining.read(path, AS_SAVED)[1])[1]
        training, _, test = (
            Splitter(data, sketches).split(DecPDTraining.shares, record["seed"], record["blocked"]).parts
        )
        paths, labels = np.array([(example.path, example.label) for example in data.examples]).T
        extract = host_extractor(settings)
        table = np.array([summary(extract(model.read(path)[: settings.window])) for path in paths])
        forest = RandomForestClassifier(300, random_state=0).fit(table[training], labels[training].tolist())
        answers = {
            "random forest": forest.predict(table[test]),
            "DecPD": [model.classify(path).label for path in paths[test]],
            "DecPD, 8-bit": [model.classify(in_eight_bits(model.read(path), rng)).label for path in paths[test]],
        }
        truth, classes = labels[test].tolist(), list(data.classes)
    return {
        name: (accuracy_score(truth, given), f1_score(truth, given, labels=classes, average="macro"))
        for name, given in answers.items()
    }


def main(folder, name):
    model = pdedge.load(name)
    print(f"{model.manifest.training['files']['test']} test files of {model.manifest.origin} data")
    for method, (accuracy, f1) in compare(folder, model).items():
        print(f"{method:14} accuracy {accuracy:.2%}, macro F1 {f1:.2%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
