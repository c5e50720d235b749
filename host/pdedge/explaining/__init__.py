"""Why a model decided as it did: what the decision rests on, and what the network's layers saw.

It is all measured on the deployed form, so it needs no torch and suits any model file.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from pdedge.explaining.layers import Layers
from pdedge.explaining.saliency import Values, of_image, of_window
from pdedge_device.files import StrPath
from pdedge_device.runtime import CompiledModel
from pdedge_device.runtime.decision import Decision


@dataclass(frozen=True)
class Explanation:
    decision: Decision
    shown: NDArray[Any]  # the frame, or the window of the record that speaks most for the decision
    saliency: Values  # 28×28, or one a slice: the log-odds of the likeliest class that erasing the place loses
    feature_maps: tuple[Values, ...] = ()  # of an image: (channels, rows, columns) for each convolution
    attention: Values | None = None  # of a waveform: the share that each of its equal steps draws
    start: int = 0  # of the window, in samples at the model's rate
    sample_rate: float | None = None

    @property
    def likeliest(self) -> str:
        """The label; or for `unknown`, the class that it would have been."""
        return _likeliest(self.decision)

    def save(self, path: StrPath, title: str = "") -> None:
        """Draws it on a self-contained HTML page."""
        from pdedge.explaining import plots
        from pdedge.reports import write_report

        if is_image := self.shown.ndim == 2:
            saliency = plots.over_image(self.shown, self.saliency)
        else:
            saliency = plots.over_waveform(self.shown, self.saliency, self.attention, self.start, self.sample_rate)
        drawn = {"saliency": saliency, "layers": plots.of_layers(self.shown, self.feature_maps)}
        write_report(Path(path), "explanation.html", name=title, explanation=self, is_image=is_image, **drawn)


class Explainer:
    """Serves one thread, as its compiled model does."""

    def __init__(self, model: CompiledModel, graph: bytes) -> None:
        self._model = model
        self._layers = Layers(graph, "Softmax" if model.manifest.waveform else "Conv")

    def __call__(self, samples: NDArray[Any]) -> Explanation:
        model, waveform = self._model, self._model.manifest.waveform
        decision = model.classify(samples)
        favourite = model.manifest.classes.index(_likeliest(decision))
        if waveform is None:
            [levels] = model.prepare(samples)
            return Explanation(decision, samples, of_image(model, levels, favourite), self._layers.feature_maps(levels))
        start = self._clearest_window(samples, waveform.window, decision)
        window = samples[start : start + waveform.window]
        [features] = model.prepare(window)
        saliency, attention = of_window(model, features, favourite), self._layers.attention(features)
        return Explanation(decision, window, saliency, (), attention, start, waveform.sample_rate)

    def _clearest_window(self, record: NDArray[Any], window: int, whole: Decision) -> int:
        def clarity(start: int) -> tuple[bool, float]:
            part = self._model.classify(record[start : start + window])
            return part.label == whole.label, part.probabilities[_likeliest(whole)]

        return max([*range(0, len(record) - window, window), len(record) - window], key=clarity)


def _likeliest(decision: Decision) -> str:
    return max(decision.probabilities, key=decision.probabilities.__getitem__)
