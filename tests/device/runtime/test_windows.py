"""How a long record is cut, and how its windows' verdicts make one."""

import numpy as np
import pytest

from pdedge_device.manifest import UNFAMILIAR, WaveformSettings
from pdedge_device.runtime.decision import FAINT, Decision, together
from pdedge_device.runtime.front_ends import cut_windows

STRONG = "far too strong"


def window(void=0.0, corona=0.0, reason=None):
    chances = {"void": void, "corona": corona, "non-PD": 1 - void - corona}
    label = "unknown" if reason else max(chances, key=chances.get)
    return Decision(label, chances.get(label, 0.0), chances, reason, "user")


@pytest.mark.parametrize(
    ("odd", "healthy", "expected"),
    [
        ([], 10, ("non-PD", None, 1)),
        ([window(void=0.999)], 49, ("void", None, 0.02)),
        ([window(void=0.99)], 49, ("unknown", FAINT, 0.02)),
        ([window(void=0.6)] * 2, 8, ("void", None, 0.2)),
        ([window(void=0.9), window(corona=0.99), window(0.4, 0.6)], 7, ("corona", None, 0.3)),
        ([window(void=0.6)], 49, ("non-PD", None, 0.98)),
        ([window(void=0.6)], 4, ("unknown", FAINT, 0.2)),
        ([window(reason=UNFAMILIAR)], 49, ("non-PD", None, 0.98)),
        ([window(reason=UNFAMILIAR)], 4, ("unknown", UNFAMILIAR, 0.2)),
        ([window(reason=STRONG)], 49, ("unknown", STRONG, 0.02)),
        ([window(reason=STRONG), window(void=0.99)], 8, ("void", None, 0.1)),
    ],
)
def test_discharge_is_never_outvoted(odd, healthy, expected):
    whole = together([window()] * healthy + odd, ["non-PD"])
    assert (whole.label, whole.reason, whole.share) == expected
    assert whole.windows == healthy + len(odd)


@pytest.mark.parametrize(("known", "label"), [(1, "unknown"), (6, "void")])
def test_without_a_quiet_class_a_few_windows_must_agree(known, label):
    assert together([window(reason=UNFAMILIAR)] * 50 + [window(void=1.0)] * known, []).label == label


@pytest.mark.parametrize(("rate", "mains", "length"), [(6e6, 50, 120_000), (1e6, 60, 16_400), (1e6, 50, 40_000)])
@pytest.mark.parametrize("cycles", [2, 2.5, 3.01, 50.9])
def test_every_window_has_the_phase_of_the_first(rate, mains, length, cycles):
    wave = np.sin(2 * np.pi * mains / rate * np.arange(int(cycles * rate / mains)))
    windows = cut_windows(wave, WaveformSettings(length, 1.0, rate))
    assert np.abs(np.array(windows) - wave[:length]).max() < 0.01


@pytest.mark.parametrize("phase", ["any", "trigger"])
def test_the_end_of_a_record_is_seen(phase):
    windows = cut_windows(np.arange(10_500), WaveformSettings(4000, 1.0, phase=phase))
    assert set(np.ravel(windows)) == set(range(10_500))
