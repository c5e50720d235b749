"""A compiled model is tested before it is kept, and checked before it is loaded."""

import itertools
import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest

import pdedge
from pdedge_export.storage.cache import cached_folder, working_folder


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PDEDGE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def fill(folder):
    (folder / "weights.bin").write_bytes(b"weights")
    (folder / "network.so").write_bytes(b"network")


def with_swapped_classes(model, pair):
    graph = onnx.load_from_string(model.int8_graph)
    classes = len(model.manifest.classes)
    dense = [each for each in graph.graph.initializer if each.data_type == each.INT8 and len(each.dims) == 2]
    for constant in [each for each in dense if classes in each.dims]:
        weights = onnx.numpy_helper.to_array(constant).copy()
        rows = weights if len(weights) == classes else weights.T
        rows[list(pair)] = rows[list(pair[::-1])]
        constant.CopyFrom(onnx.numpy_helper.from_array(weights, constant.name))
    return replace(model, int8_graph=graph.SerializeToString())


@pytest.mark.parametrize(
    ("name", "pair"),
    [
        *(("micro-cnn", pair) for pair in itertools.combinations(range(3), 2)),
        ("decpd", (0, 1)),
        *(pytest.param("decpd", pair, marks=pytest.mark.long) for pair in itertools.combinations(range(7), 2)),
    ],
)
def test_swapped_dense_weights_are_refused_every_time(cli, tmp_path, name, pair):
    with_swapped_classes(pdedge.load(name).file, pair).save(tmp_path / "bad.pdm")
    for command in ["classify", tmp_path / "bad.pdm"], ["export", "-o", tmp_path / "out"]:
        result = cli(*command, "--model", tmp_path / "bad.pdm")
        assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
        assert "bad.pdm failed its self-test" in result.stderr


@pytest.mark.parametrize("name", ["weights.bin", "*.seal"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:4]),
        lambda path: path.write_bytes(b"\xff" + path.read_bytes()[1:]),
        lambda path: path.write_bytes(b""),
        lambda path: path.unlink(),
        lambda path: shutil.rmtree(path.parent),
    ],
)
def test_a_damaged_entry_is_built_again_and_a_whole_one_is_not(cache, name, damage):
    cached_folder(("a",), fill)
    damage(*cache.rglob(name))
    folder = cached_folder(("a",), fill)
    assert sorted(path.read_bytes() for path in folder.iterdir()) == [b"network", b"weights"]
    assert cached_folder(("a",), pytest.fail) == folder


def test_a_failed_build_leaves_nothing(cache):
    with pytest.raises(ZeroDivisionError):
        cached_folder(("a",), lambda folder: (fill(folder), 1 / 0))
    assert not list(cache.iterdir())


def test_of_two_builds_at_once_the_first_is_kept(cache):
    rivals = []
    folder = cached_folder(("a",), lambda draft: (fill(draft), rivals.append(cached_folder(("a",), fill))))
    assert [folder] == rivals == [path for path in cache.iterdir() if path.is_dir()]


def test_a_model_and_its_kernels_are_compiled_again_after_damage(cache):
    frame = np.eye(100, dtype=np.uint8) * 255
    expected = pdedge.load("micro-cnn").classify(frame)
    for path in list(cache.glob("*/*")):
        half = path.read_bytes()[: path.stat().st_size // 2]
        path.unlink()  # this process has the libraries mapped
        path.write_bytes(half)
    assert pdedge.load("micro-cnn").classify(frame) == expected


def test_a_cache_that_cannot_be_written_is_named_once_and_done_without(cache, caplog):
    cache.touch()  # permissions would not stop root
    assert cached_folder(("a",), fill) == cached_folder(("a",), pytest.fail)
    assert working_folder(("b",)).is_dir()
    [note] = caplog.messages
    assert str(cache) in note
    assert "PDEDGE_CACHE" in note
