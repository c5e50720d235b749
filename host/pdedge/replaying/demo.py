"""The main job from end to end, with nothing to set up: simulated images, the simulated board, the built-in model."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pdedge.boards import open_board
from pdedge.classifying.model import load
from pdedge.reports import figure
from pdedge.reports.latency import write_latency_report
from pdedge.simulating.prpd import simulate_image
from pdedge.simulating.prpd_defects import DEFECTS
from pdedge_device.files import StrPath, output_folder
from pdedge_device.records import JsonObject
from pdedge_device.replay.files import replay
from pdedge_device.replay.latency import Outcome
from pdedge_device.replay.results import REPLAY_RESULT

IMAGES_OF_EACH = 6
SEED = 570440  # not one that the built-in model was trained on


def demo(output: StrPath | None = None) -> JsonObject:
    """Gives the result of the replay with its `decisions`, and writes `demo.html` and `demo.jsonl` into `output`."""
    model, random = load("micro-cnn"), np.random.default_rng(SEED)
    defects = {Path(f"{defect}-{number + 1}"): defect for number in range(IMAGES_OF_EACH) for defect in DEFECTS}
    frames = {name: model.read(simulate_image(defect, random)) for name, defect in defects.items()}
    outcomes: dict[Path, Outcome] = {}
    with output_folder(output, Path("pdedge-demo")) as folder:
        with open_board("sim") as board:
            log = folder / "demo.jsonl"
            result = replay(
                board, board.deploy(model), frames, frames.__getitem__, log, outcomes.__setitem__, len(DEFECTS)
            )
        decisions = [{"image": name.name, "defect": defects[name], **outcomes[name].as_line()} for name in frames]
        journeys = [_journey(name.name, outcome) for name, outcome in outcomes.items() if outcome.inputs is not None]
        write_latency_report(folder / "demo.html", "demo.html", result, journeys=journeys, decisions=decisions)
    return REPLAY_RESULT.to_json(result) | {"decisions": decisions, "report": str(folder / "demo.html")}


def _journey(name: str, outcome: Outcome) -> Figure:
    plot = figure(9, 2.6)
    panels = {
        f"{name}, sent to the DAC": (outcome.sent, 255),
        "received by the ADC, calibrated": (outcome.received, 255),
        f"28×28 input: {outcome.label}, {outcome.confidence:.0%}": (outcome.inputs, None),
    }
    for axes, (title, (image, brightest)) in zip(plot.subplots(1, len(panels)), panels.items(), strict=True):
        axes.imshow(image, cmap="inferno", vmin=0, vmax=brightest)
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    return plot
