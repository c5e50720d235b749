"""`replay` and `bench` with no host: the installed models and profile, for the board's shell and its Jupyter."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from pdedge_device import release
from pdedge_device.charts import read_picture
from pdedge_device.converter import Codes
from pdedge_device.errors import InputError
from pdedge_device.files import StrPath, output_folder
from pdedge_device.manifest import Manifest
from pdedge_device.replay.bench import bench as bench_on
from pdedge_device.replay.choice import Wish
from pdedge_device.replay.files import replay as replay_on
from pdedge_device.replay.results import BenchResult, ReplayResult
from pdedge_device.replay.rig import Deployment, Rig
from pdedge_device.replay.session import Session
from pdedge_device.rpc.agent import Agent
from pdedge_device.runtime import CompiledModel


def replay(
    paths: Iterable[StrPath], model: str | None = None, output: Path | None = None, executor: Wish = "auto"
) -> ReplayResult:
    """Records come as NPY files at the model's sample rate; the host's `replay` reads every other format."""
    files = [file for path in map(Path, paths) for file in _files_under(path)]
    deployed = _installed(model, "waveform" if files and files[0].suffix.lower() == ".npy" else "image")
    with Session() as session, output_folder(output, release.root() / "logs" / "replay") as folder:
        read = partial(_read, deployed.reference.manifest)
        return replay_on(Rig(Agent(session), executor=executor), deployed, files, read, folder / "replay.jsonl")


def bench(
    model: str | None = None, frames: int | None = None, output: Path | None = None, executor: Wish = "auto"
) -> BenchResult:
    deployed = _installed(model, "image")
    with Session() as session, output_folder(output, release.root() / "logs" / "bench") as folder:
        return bench_on(Rig(Agent(session), executor=executor), deployed, frames, folder / "bench.jsonl")


def _installed(name: str | None, kind: str) -> Deployment:
    """The model of that name, or else the only one, or the only one for that kind of input."""
    folders = release.installed_models()
    models = [
        Deployment(each, folder, CompiledModel(folder)) for each, folder in folders.items() if name in (None, each)
    ]
    if len(models) > 1:
        models = [model for model in models if model.reference.manifest.kind == kind]
    if len(models) != 1:
        raise InputError(
            f"expected --model to name an installed model ({', '.join(folders) or 'none'}), found {name!r}"
        )
    return models[0]


def _files_under(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.rglob("[!.]*") if file.is_file() and file.name.lower() != "thumbs.db")


def _read(manifest: Manifest, path: Path) -> Codes:
    return _read_record(path, manifest.waveform.window) if manifest.waveform else read_picture(path, manifest.image)


def _read_record(path: Path, window: int) -> Codes:
    try:
        record = np.lib.format.open_memmap(path, "r").squeeze()
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: expected a record as an NPY file ({error}); replay it from the host") from error
    if record.ndim != 1 or record.dtype.kind not in "iuf" or len(record) < window or not np.isfinite(record).all():
        raise InputError(f"{path}: expected a row of at least {window:,} finite numbers, found {record.shape}")
    return np.array(record, np.float32)
