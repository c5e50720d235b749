"""The records of `study.json`."""

from dataclasses import dataclass

from pdedge.classifying.evaluation import Scores
from pdedge.studies.design import Description, StudyOptions
from pdedge_device.manifest import Kind
from pdedge_device.records import Format, Inline
from pdedge_device.system.machine import Machine


@dataclass(frozen=True)
class Estimate:
    mean: float
    interval: tuple[float, float] | None  # one seed gives none
    by_seed: tuple[float, ...]


@dataclass(frozen=True)
class Figures:
    figures: dict[str, float]


@dataclass(frozen=True)
class Scorecard(Figures):
    classes: dict[str, Scores]
    confusion: dict[str, dict[str, int]]  # for each true class, how many files got each label


@dataclass(frozen=True)
class VariantSummary:
    name: str
    accuracy: Estimate
    difference: Estimate | None  # from the reference variant, which has none
    verdict: str
    files_tested: int
    conditions: dict[str, float]  # the accuracy under each
    scores: Inline[Scorecard]
    paper: Scorecard | Figures


@dataclass(frozen=True)
class CompiledVariant(VariantSummary):
    model: str


@dataclass(frozen=True)
class DataSummary:
    path: str
    files: int
    kind: Kind
    classes: tuple[str, ...]
    simulated: bool


@dataclass(frozen=True)
class StudyResult:
    about: Inline[Description]
    data: DataSummary
    settings: StudyOptions
    seeds: int
    fingerprint: str
    machine: Machine
    variants: tuple[CompiledVariant | VariantSummary, ...]
    notes: tuple[str, ...]
    json: str  # the three files that it is written to
    csv: str
    report: str


STUDY = Format("a study's result", StudyResult, 1, "run the study again")
