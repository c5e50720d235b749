"""Runs any study: every variant with every seed, each result kept under a fingerprint of what it came from."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pydantic
import torch

from pdedge.datasets.dataset import Dataset, open_dataset
from pdedge.studies.design import Design, StudyOptions
from pdedge.studies.report import write_results
from pdedge.studies.summary import accuracy_of, summarise
from pdedge.studies.variant_fitter import FitResult, VariantFitter
from pdedge.support.parallel import on_all_cores
from pdedge.training.learning import torch_threads
from pdedge_device.errors import InputError
from pdedge_device.files import write_atomically
from pdedge_device.system import machine

VERSION = 1
DECISIVE_CODE = ("pdedge.reading", "pdedge.training", "pdedge.studies", "pdedge_models", "pdedge_export")

_STORED = pydantic.TypeAdapter(FitResult)

Tell = Callable[[str], None]


def run(
    design: Design, source: Path, output: Path | None, seeds: int, settings: StudyOptions, tell: Tell
) -> dict[str, Any]:
    with open_dataset(source) as whole:
        _check(design, settings, whole)
        fitter = VariantFitter(design, settings, whole)
        data, notes = fitter.learner.data, fitter.learner.notes
        fitter.learner.splitter.split(fitter.definition.shares)  # refuses too small a class before anything is written
        for note in notes:
            tell(note)
        fingerprint = _fingerprint(design, settings, data)
        folder = output or Path(f"pdedge-{design.name}-{fingerprint[:8]}")
        store = folder / "fits" / fingerprint
        with torch_threads(fitter.definition.threads):
            done = _run_all(design, fitter, seeds, store, tell)

    fit_notes = list(dict.fromkeys(note for each in done.values() for trial in each for note in trial.notes))
    variants, remarks = summarise(design, done)
    for variant in variants:
        if any(trial.has_model for trial in done[variant["name"]]):
            variant["model"] = str(model := folder / f"{variant['name']}.pdm")
            write_atomically(model, (store / model.name).read_bytes())
    result = {
        "version": VERSION,
        **design.model_dump(exclude={"variants", "kind"}),
        "data": _describe(data),
        "settings": asdict(settings),
        "seeds": seeds,
        "fingerprint": fingerprint,
        "machine": asdict(machine.describe()),
        "variants": variants,
        "notes": [*notes, *fit_notes, *remarks],
    }
    return write_results(folder, result)


def _run_all(design: Design, fitter: VariantFitter, seeds: int, store: Path, tell: Tell) -> dict[str, list[FitResult]]:
    done: dict[str, list[FitResult]] = {name: [] for name in design.variants}
    for seed in range(seeds):
        for name, variant in design.variants.items():
            path = store / f"{name}.{seed}.json"
            if not (earlier := _stored(path)):
                needs_model = variant.compiled and not any(trial.has_model for trial in done[name])
                checkpoints = path.with_suffix(".checkpoints")
                checkpoints.mkdir(parents=True, exist_ok=True)  # an unwritable folder fails now, not after the fit
                trial = fitter.run(name, seed, checkpoints, store / f"{name}.pdm" if needs_model else None)
                write_atomically(path, _STORED.dump_json(trial))
                shutil.rmtree(checkpoints)
            done[name].append(earlier or trial)
            tell(f"seed {seed + 1} of {seeds}, {name}: {accuracy_of(done[name][-1]):.1%}{' (kept)' * bool(earlier)}")
    return done


def _stored(path: Path) -> FitResult | None:
    """A damaged result counts as none, and is worked out again."""
    try:
        trial = _STORED.validate_json(path.read_bytes())
    except (FileNotFoundError, pydantic.ValidationError):
        return None
    lost_model = trial.has_model and not path.with_suffix("").with_suffix(".pdm").exists()
    return None if lost_model else trial


def _check(design: Design, settings: StudyOptions, data: Dataset) -> None:
    if design.kind not in (None, data.kind):
        expected = f"expected {design.kind}s for {design.name}, found {data.kind}s"
        raise InputError(f"{data.origin}: {expected}; `pdedge study --help` says which studies take them")
    if data.kind == "image" and (settings.views or settings.window):
        raise InputError("a study of images has no option views or window; leave it out")
    if settings.blocked and any(variant.split for variant in design.variants.values()):
        raise InputError(f"{design.name} compares splits, and the blocked one is among them; leave --blocked out")


def _fingerprint(design: Design, settings: StudyOptions, data: Dataset) -> str:
    """Of the files' content, names and labels, the variants, the settings and the code; not of where the set lies."""
    contents = on_all_cores(_digest, [example.path for example in data.examples], "hashing")
    files = [(e.name, e.label, e.source, content) for e, content in zip(data.examples, contents, strict=True)]
    variants = {name: variant.model_dump(exclude={"paper"}) for name, variant in design.variants.items()}
    code = [_digest(file) for name in DECISIVE_CODE for file in sorted(Path(*sys.modules[name].__path__).rglob("*.py"))]
    facts = [files, data.simulated, variants, asdict(settings), code, torch.__version__]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _describe(data: Dataset) -> dict[str, Any]:
    facts = {"kind": data.kind, "classes": data.classes, "simulated": data.simulated}
    return {"path": str(data.origin), "files": len(data.examples), **facts}
