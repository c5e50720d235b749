"""Whole commands on what a stranger brings: untidy folders, odd names, and files past the limits."""

import io
import json
import os
import stat
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pdedge.simulating.prpd import simulate_image
from pdedge.simulating.waveforms import encode_wav, simulate_waveform
from pdedge.support.parallel import on_all_cores
from tests.device.runtime.test_images import grey_png

posix_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's pipes, names and memory cap")


@pytest.fixture(scope="module")
def pattern():
    drawn = simulate_image("surface", np.random.default_rng(4)).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", drawn.size, "white"), drawn).convert("RGB")


@pytest.fixture(scope="module")
def record():
    return simulate_waveform("SCD", np.random.default_rng(3))


def labels_by_name(result):
    return {Path(line["file"]).name: line["label"] for line in map(json.loads, result.stdout.splitlines())}


@pytest.fixture
def untidy(tmp_path, pattern):
    """A class folder with seven copies of one pattern, a note that sorts first, and what file managers leave."""
    folder = tmp_path / "set/surface"
    (folder / "__MACOSX").mkdir(parents=True)
    turned = Image.Exif()
    turned[0x0112] = 6
    pattern.save(folder / "Größe 电晕.PNG")
    pattern.quantize().save(folder / "palette.png")
    pattern.convert("RGBA").save(folder / "alpha.png")
    pattern.convert("CMYK").save(folder / "cmyk.JPG", quality=95)
    pattern.transpose(Image.Transpose.ROTATE_90).save(folder / "turned.jpeg", exif=turned, quality=95)
    pattern.save(folder / "-$(x).bmp")
    pattern.save(folder / "lzw.TIFF", compression="tiff_lzw")
    for name in ("0 note.txt", ".DS_Store", "Thumbs.db", "._alpha.png", "__MACOSX/alpha.png"):
        (folder / name).write_text("taken in bay three")
    return folder


@pytest.mark.parametrize("command", ["classify", "evaluate", "replay"])
def test_one_bad_file_is_reported_and_the_rest_go_on(cli, untidy, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    result = cli(command, untidy.parent, "--json")
    assert (result.exit_code, result.stderr.count("error:")) == (2, 1)
    assert "0 note.txt" in result.stderr
    if command == "classify":
        assert list(labels_by_name(result).values()) == ["surface"] * 7
    else:
        found = json.loads(result.stdout)
        assert (found["correct"] if command == "evaluate" else found["labels"]["surface"]) == 7


def test_each_file_gets_the_built_in_model_of_its_kind(cli, tmp_path, pattern, record):
    pattern.save(tmp_path / "a.png")
    (tmp_path / "b.wav").write_bytes(encode_wav(record))
    record.tofile(tmp_path / "c.trace")
    result = cli("classify", *sorted(tmp_path.iterdir()), "--raw-type", "int16", "--sample-rate", 6e6, "--json")
    assert labels_by_name(result) == {"a.png": "surface", "b.wav": "SCD", "c.trace": "SCD"}


@posix_only
def test_a_pipe_in_a_folder_is_passed_over(cli, tmp_path, pattern):
    pattern.save(tmp_path / "a.png")
    os.mkfifo(tmp_path / "b.png")
    assert labels_by_name(cli("classify", tmp_path, "--json")) == {"a.png": "surface"}


def test_nothing_in_an_archive_reaches_an_outside_file(cli, tmp_path, pattern):
    pattern.save(outside := tmp_path / "outside.png")
    link = zipfile.ZipInfo("surface/link.png")
    link.create_system, link.external_attr = 3, (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.write(outside, "surface/inside.png")
        archive.writestr(link, str(outside))
        for name in ("labels.csv", "surface/labels.csv"):
            archive.writestr(name, f"path,label\n{outside},surface\n")
    found = json.loads(cli("evaluate", tmp_path / "set.zip", "--json").stdout)
    assert (found["total"], len(found["unreadable"])) == (1, 2)


def test_a_pool_runs_only_a_little_ahead_of_its_reader():
    begun = []
    results = on_all_cores(begun.append, range(100_000), "testing")
    next(results)
    results.close()
    assert len(begun) < 20 * os.cpu_count()


def under_a_gigabyte(*arguments):
    script = "import resource as r; r.setrlimit(r.RLIMIT_AS, (10**9, 10**9)); from pdedge.cli import main; main()"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def sparse(path, head, size):
    with path.open("wb") as file:
        file.write(head)
        file.truncate(size)


def npy_header(*shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": shape})
    return header.getvalue()


def endless_listing(path, entries=5_000_000):
    entry = b"PK\1\2" + bytes(42)
    sparse(path, entry, len(entry) * entries)
    with path.open("ab") as file:
        file.write(b"PK\5\6" + struct.pack("<4H2LH", 0, 0, 65535, 65535, len(entry) * entries, 0, 0))


@posix_only
def test_files_past_the_limits_are_refused_under_a_memory_cap(tmp_path, pattern, record):
    pattern.save(tmp_path / "good.png")
    np.save(tmp_path / "good.npy", record)
    (tmp_path / "pixels.png").write_bytes(grey_png(60_000, 60_000).read())
    sparse(tmp_path / "samples.npy", npy_header(200_000_000), 800_000_128)
    sparse(tmp_path / "pixels.npy", npy_header(15_000, 15_000), 900_000_128)
    sparse(tmp_path / "samples.wav", encode_wav(record), 900_000_000)
    sparse(tmp_path / "samples.mat", b"MATLAB 5.0", 900_000_000)
    sparse(tmp_path / "bytes.csv", b"1\n", 4_000_000_000)
    endless_listing(tmp_path / "entries.npz")
    with zipfile.ZipFile(tmp_path / "samples.npz", "w") as archive:
        archive.writestr("x.npy", npy_header(10**10))
    result = under_a_gigabyte("classify", tmp_path, "--sample-rate", "6e6", "--json")
    assert (result.returncode, labels_by_name(result)) == (2, {"good.png": "surface", "good.npy": "SCD"})
    assert [any(limit in line for limit in ("at most", "1 to ", "over ")) for line in result.stderr.splitlines()] == [
        True
    ] * 8


@posix_only
@pytest.mark.parametrize(
    ("command", "limit"),
    [
        ("train micro-cnn {}/set.zip -o {}/m.pdm", "200,000 entries"),
        ("inspect --model {}/set.zip", "1,000 entries"),
        ("evaluate {}/labels.csv", "400,000 lines"),
    ],
)
def test_sets_and_models_past_the_limits_are_refused_under_a_memory_cap(tmp_path, command, limit):
    endless_listing(tmp_path / "set.zip")
    (tmp_path / "labels.csv").write_bytes(b"a.png,b\n" * 4_000_000)
    result = under_a_gigabyte(*(word.format(tmp_path) for word in command.split()))
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert limit in result.stderr
