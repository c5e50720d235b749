"""Runs any study: every variant with every seed, each result kept under a fingerprint of what it came from."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import torch

from pdedge.datasets.dataset import Dataset, open_dataset
from pdedge.studies.design import Design, StudyOptions
from pdedge.studies.report import write_results
from pdedge.studies.results import STUDY, CompiledVariant, DataSummary, StudyResult
from pdedge.studies.summary import remarks_on, summarise
from pdedge.studies.variant_fitter import FitResult, VariantFitter
from pdedge.support.parallel import on_all_cores
from pdedge.training.learning import torch_threads
from pdedge_device.errors import InputError
from pdedge_device.files import write_atomically
from pdedge_device.records import Format, JsonObject, to_json
from pdedge_device.system import machine

HOST_CODE = ("pdedge.reading", "pdedge.datasets", "pdedge.training", "pdedge.studies")
DECISIVE_CODE = (*HOST_CODE, "pdedge_models", "pdedge_export", "pdedge_device")  # the last two hold the front ends
PRESENTING_CODE = {Path(__file__).with_name(f"{name}.py") for name in ("summary", "tables", "report")}  # decides no fit
FIT = Format("a finished fit", FitResult, 1, "it is worked out again")

Tell = Callable[[str], None]


def run(design: Design, source: Path, output: Path | None, seeds: int, options: StudyOptions, tell: Tell) -> JsonObject:
    with open_dataset(source, options.reading) as whole:
        _check(design, options, whole)
        fitter = VariantFitter(design, options, whole)
        data, notes = fitter.learner.data, fitter.learner.notes
        fitter.learner.splitter.split(fitter.definition.shares)  # refuses too small a class before anything is written
        for note in notes:
            tell(note)
        fingerprint = _fingerprint(design, options, data)
        folder = output or Path(f"pdedge-{design.about.name}-{fingerprint[:8]}")
        store = folder / "fits" / fingerprint
        with torch_threads(fitter.definition.threads):
            done = _run_all(design, fitter, seeds, store, tell)
        described = DataSummary(str(data.origin), len(data.examples), data.kind, data.classes, data.simulated)

    variants = []
    for name, fits in done.items():
        summary, model = summarise(design, name, done), folder / f"{name}.pdm"
        if any(fit.has_model for fit in fits):
            write_atomically(model, (store / model.name).read_bytes())
            summary = CompiledVariant(**vars(summary), model=str(model))
        variants.append(summary)
    fit_notes = dict.fromkeys(note for fits in done.values() for fit in fits for note in fit.notes)
    remarks = (*notes, *fit_notes, *remarks_on(variants))
    files = (str(folder / f"study.{suffix}") for suffix in ("json", "csv", "html"))
    host = machine.describe()
    result = StudyResult(design.about, described, options, seeds, fingerprint, host, tuple(variants), remarks, *files)
    write_results(result)
    return STUDY.to_json(result)


def _run_all(design: Design, fitter: VariantFitter, seeds: int, store: Path, tell: Tell) -> dict[str, list[FitResult]]:
    done: dict[str, list[FitResult]] = {name: [] for name in design.variants}
    for seed in range(seeds):
        for name, variant in design.variants.items():
            path, model = store / f"{name}.{seed}.json", store / f"{name}.pdm"
            fit = earlier = _stored(path, model)
            if not fit:
                needs_model = variant.compiled and not any(each.has_model for each in done[name])
                checkpoints = path.with_suffix(".checkpoints")
                checkpoints.mkdir(parents=True, exist_ok=True)  # an unwritable folder fails now, not after the fit
                fit = fitter.run(name, seed, checkpoints, model if needs_model else None)
                write_atomically(path, FIT.dumps(fit))
                shutil.rmtree(checkpoints)
            done[name].append(fit)
            tell(f"seed {seed + 1} of {seeds}, {name}: {fit.accuracy:.1%}{' (kept)' * bool(earlier)}")
    return done


def _stored(path: Path, model: Path) -> FitResult | None:
    """A result that is damaged, or has lost its model, counts as none and is worked out again."""
    try:
        fit = FIT.loads(path.read_bytes())
    except (FileNotFoundError, InputError):
        return None
    return None if fit.has_model and not model.exists() else fit


def _check(design: Design, options: StudyOptions, data: Dataset) -> None:
    if design.kind not in (None, data.kind):
        expected = f"expected {design.kind}s for {design.about.name}, found {data.kind}s"
        raise InputError(f"{data.origin}: {expected}; `pdedge study --help` says which studies take them")
    if data.kind == "image" and (options.views or options.window):
        raise InputError("a study of images has no option views or window; leave it out")
    if options.blocked and any(variant.split for variant in design.variants.values()):
        raise InputError(f"{design.about.name} compares splits, and the blocked one is among them; leave --blocked out")


def _fingerprint(design: Design, options: StudyOptions, data: Dataset) -> str:
    """Of the files' content, names and labels, the variants, the options and the code; not of where the set lies."""
    contents = on_all_cores(_digest, [example.path for example in data.examples], "hashing")
    files = [(e.name, e.label, e.source, content) for e, content in zip(data.examples, contents, strict=True)]
    variants = {name: variant.model_dump(exclude={"paper"}) for name, variant in design.variants.items()}
    sources = [file for name in DECISIVE_CODE for file in sorted(Path(*sys.modules[name].__path__).rglob("*.py"))]
    code = [_digest(file) for file in sources if file not in PRESENTING_CODE]
    facts = [files, data.simulated, variants, to_json(options), code, torch.__version__]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
