"""The built-in DecPD on records that were not made as its training records were."""

import json

import numpy as np
import pytest

import pdedge
from pdedge.simulating.waveforms import PAPER_COUNTS, encode_wav, simulate_waveform
from tests.host.classifying.records import CONDITIONS, cycles_of

SHARES = np.array(list(PAPER_COUNTS.values())) / sum(PAPER_COUNTS.values())


@pytest.fixture(scope="module")
def model():
    return pdedge.load("decpd")


@pytest.mark.parametrize("count", [pytest.param(400, id="sample"), pytest.param(2000, marks=pytest.mark.long)])
@pytest.mark.parametrize("condition", CONDITIONS)
def test_it_holds_the_papers_accuracy(model, condition, count):
    rng, intermittent = np.random.default_rng(2027), condition == "one cycle in five"
    labels = (
        rng.choice(list(PAPER_COUNTS)[:-1], count) if intermittent else rng.choice(list(PAPER_COUNTS), count, p=SHARES)
    )
    accuracy = np.mean([model.classify(CONDITIONS[condition](label, rng)).label == label for label in labels])
    assert accuracy >= (0.9 if intermittent else 0.9665)


@pytest.mark.parametrize("count", [pytest.param(5, id="sample"), pytest.param(300, marks=pytest.mark.long)])
def test_long_healthy_records_are_called_healthy(model, count):
    rng = np.random.default_rng(2027)
    labels = [model.classify(cycles_of(["non-PD"] * 50, rng)).label for _ in range(count)]
    assert count - labels.count("non-PD") - labels.count("unknown") <= 0.01 * count
    assert labels.count("unknown") <= 0.03 * count


def test_discharge_in_part_of_a_record_is_given_with_its_share(cli, tmp_path):
    rng = np.random.default_rng(0)
    record = np.concatenate([simulate_waveform(label, rng) for label in ["non-PD"] * 6 + ["SCD"] * 4])
    (tmp_path / "long.wav").write_bytes(encode_wav(record))
    assert "SCD, in 4 windows of 10 (" in cli("classify", tmp_path / "long.wav").stdout
    answer = json.loads(cli("classify", tmp_path / "long.wav", "--json").stdout)
    assert (answer["label"], answer["windows"], answer["share"]) == ("SCD", 10, 0.4)


def test_a_file_must_state_its_rate_but_an_array_need_not(model, cli, tmp_path):
    record = simulate_waveform("SCD", np.random.default_rng(0))
    np.save(tmp_path / "record.npy", record)
    refusal = cli("classify", tmp_path / "record.npy")
    assert (refusal.exit_code, "--sample-rate" in refusal.stderr) == (2, True)
    assert "SCD" in cli("classify", tmp_path / "record.npy", "--sample-rate", 6e6).stdout
    assert model.classify(record).label == "SCD"


def test_a_record_need_not_be_whole_cycles(model):
    cycle = simulate_waveform("SCD", np.random.default_rng(0))
    assert model.classify(np.resize(cycle, len(cycle) * 5 // 2)).label == "SCD"
