import numpy as np
import pytest

import pdedge
from pdedge.datasets.dataset import open_dataset
from pdedge.training import learning
from pdedge.training.architecture import FitChoices
from pdedge.training.micro_cnn import few
from tests.benchmarks import few_images
from tests.host.training.test_train import pattern

# They differ only in where their clusters lie in the cycle.
CLUSTERS = {"rising": [0.1, 0.6], "crest": [0.25, 0.75]}


@pytest.fixture
def images(tmp_path, monkeypatch):
    monkeypatch.setattr(few, "VIEWS_A_CLASS", 200)
    monkeypatch.setattr(few, "OUTLIERS", 30)
    rng = np.random.default_rng(0)
    for label, phases in CLUSTERS.items():
        (tmp_path / "set" / label).mkdir(parents=True)
        for number in range(6):
            pattern(phases, rng).save(tmp_path / "set" / label / f"{number}.png")
    return tmp_path / "set"


def test_each_of_a_few_files_is_tested_once_by_a_network_that_has_not_seen_it(images, tmp_path, monkeypatch):
    seen, learn = [], learning.Learner.learn

    def noted(self, architecture, training, validation, checkpoints):
        seen.append({self.data.examples[index].name for index in (*training, *validation)})
        return learn(self, architecture, training, validation, checkpoints)

    monkeypatch.setattr(learning.Learner, "learn", noted)
    result = pdedge.train("micro-cnn", images, tmp_path / "m.pdm")
    *folds, final = seen
    answered = [answer.file for answer in result.cross_validation.answers]
    held_out = [name for files in folds for name in sorted(final - files)]
    assert (len(folds), len(final), answered) == (5, 12, held_out)
    assert sorted(answered) == sorted(final)
    assert result.cross_validation.correct >= 11
    assert result.manifest.training["fine_tuned"]
    model, rng = pdedge.load(result.path), np.random.default_rng(1)
    assert [model.classify(pattern(phases, rng)).label for phases in CLUSTERS.values()] == list(CLUSTERS)


def test_the_report_is_of_the_folds_and_a_seed_gives_one_model(cli, images, tmp_path):
    for name in "a.pdm", "b.pdm":
        text = cli("train", "micro-cnn", images, "-o", tmp_path / name, "--folds", 3, "--epochs", 1).stdout
        assert ("Cross-validation in 3 folds" in text, "of 12 correct" in text, "Held-out" in text) == (
            True,
            True,
            False,
        )
    assert (tmp_path / "a.pdm").read_bytes() == (tmp_path / "b.pdm").read_bytes()


def test_a_rare_class_gets_as_many_views_as_a_common_one(images):
    for number in range(3):
        (images / "crest" / f"{number}.png").unlink()
    with open_dataset(images) as dataset:
        files = learning.Learner(few.FewImagesTraining, dataset, pdedge.ReadOptions()).files
    labels = few.FewImagesTraining(files, FitChoices("micro-cnn", "default")).training_examples(files).labels
    assert labels.bincount().tolist() == pytest.approx([200, 200], abs=6)


@pytest.mark.long
def test_ten_real_images_a_class_serve_later_ones_on_average(real_data):
    assert few_images.main(real_data) >= 0.94
