"""What a model says about itself. The model file and the board hold the same record."""

import math
from dataclasses import dataclass, field
from typing import ClassVar, Literal, TypedDict

from pdedge_device.features import FEATURE_NAMES, SIDE
from pdedge_device.records import JsonObject

UNKNOWN = "unknown"
NO_DISCHARGE = r"no[nt]?[\W_]?(pd|discharge|fault|defect)|noise|background|normal|healthy|none"  # in a class's name
MOST_WINDOW_SAMPLES = 2**23

Kind = Literal["image", "waveform"]
Origin = Literal["simulated", "user"]


class ImageSettings:
    """A frame of any size becomes 28×28 cells, which leaves nothing to choose."""

    kind: ClassVar[Kind] = "image"
    sample_type: ClassVar = ("uint8", 2)  # and the number of axes
    input_shape = (1, 1, SIDE, SIDE)
    sample_rate = None

    def soundness(self) -> dict[str, bool]:
        return {}


@dataclass(frozen=True)
class WaveformSettings:
    """How a record becomes the features that a waveform model was trained on."""

    kind: ClassVar[Kind] = "waveform"
    sample_type: ClassVar = ("float32", 1)

    window: int  # samples to a decision: a whole number of slices
    scale: float  # a typical peak of the training records, in their own unit
    sample_rate: float | None = None
    slice_length: int = 400
    band: tuple[float, float] = (0.0, 0.5)  # fractions of the Nyquist rate; a lower edge of 0 makes a low-pass
    adaptive: bool = False  # take the band from each window's spectrum instead

    @property
    def slices(self) -> int:
        return self.window // self.slice_length

    @property
    def input_shape(self) -> tuple[int, ...]:
        return 1, self.slices, len(FEATURE_NAMES)

    def soundness(self) -> dict[str, bool]:
        return {
            "window": 0 < self.slice_length <= self.window <= MOST_WINDOW_SAMPLES,
            "scale": 0 < self.scale < math.inf,
            "sample rate": self.sample_rate is None or 0 < self.sample_rate < math.inf,
            "band": 0 <= self.band[0] < self.band[1] <= 1,
        }


@dataclass(frozen=True)
class Guard:
    """An input is `unknown`, for this reason, when its entry in the network's `novelty` output passes the limit."""

    reason: str
    limit: float


class TrainingRecord(TypedDict, total=False):
    """How a model was made. No decision depends on it, so it is kept as it was written, and users read it by key."""

    preset: str
    seed: int
    files: dict[str, int]
    blocked: bool
    refitted: bool
    test: JsonObject
    cross_validation: JsonObject
    recipe: dict[str, float]
    epochs: int
    fine_tuned: bool
    parameters: int
    parity: dict[str, dict[str, float]]
    int8_cost_points: float


@dataclass(frozen=True)
class Manifest:
    architecture: str
    classes: tuple[str, ...]
    origin: Origin  # of the training data
    waveform: WaveformSettings | None = None  # None for a model of images
    temperature: float = 1.0  # logits are divided by it to give calibrated confidence
    guards: tuple[Guard, ...] = ()
    training: TrainingRecord = field(default_factory=TrainingRecord)

    @property
    def front_end(self) -> ImageSettings | WaveformSettings:
        return self.waveform or ImageSettings()

    @property
    def kind(self) -> Kind:
        return self.front_end.kind
