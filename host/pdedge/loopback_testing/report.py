"""The page that a person reads and signs, with a plot for each measurement that was made."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pdedge.loopback_testing.dynamic import HARMONICS, Response, Step, Tone
from pdedge.loopback_testing.link import Link, PhaseSweep
from pdedge.loopback_testing.payload import PayloadTrip
from pdedge.loopback_testing.peak import TickSweep
from pdedge.loopback_testing.procedure import Measurements
from pdedge.loopback_testing.result import Validation
from pdedge.loopback_testing.static import Transfer
from pdedge.reports import figure, write_report
from pdedge_device.converter.profile import Profile
from pdedge_device.files import write_atomically

LIMIT: dict[str, Any] = {"color": "#b3261e", "linestyle": "--", "linewidth": 1}


def write_reports(validation: Validation, folder: Path) -> None:
    write_atomically(folder / "loopback.json", json.dumps(validation.as_dict(), indent=2, allow_nan=False) + "\n")
    write_atomically(folder / "loopback.xml", validation.as_junit())
    plots = _plots(validation.measured)
    write_report(folder / "loopback.html", "loopback.html", validation=validation, plots=plots)


def _plots(measured: Measurements) -> dict[str, dict[str, Figure]]:
    """By section and caption."""
    profile = measured.profile
    plots: dict[str, dict[str, Figure]] = defaultdict(dict)
    if measured.link and measured.link.lost_samples:
        plots["link"]["Lost samples"] = _slips(measured.link, profile)
    if measured.phase_sweep:
        plots["link"]["Error at each sampling phase"] = _phases(measured.phase_sweep)
    if measured.tick_sweep:
        plots["link"]["False peaks at each capture tick"] = _ticks(measured.tick_sweep)
    if measured.transfer and not profile.digital:
        plots["static"]["Transfer curve, INL and DNL"] = _transfer(measured.transfer, profile)
    if measured.tone:
        plots["dynamic"]["Spectrum of the tone"] = _spectrum(measured.tone, profile)
    if measured.response and measured.step:
        plots["dynamic"]["Frequency response and step"] = _responses(measured.response, measured.step, profile)
    if measured.payload and measured.payload.received is not None:
        plots["payload"]["The worst frame"] = _frames(measured.payload)
    return plots


def _slips(link: Link, profile: Profile) -> Figure:
    plot = figure(height=2.4)
    axes = plot.subplots()
    axes.step(np.linspace(0, 1000 * link.samples / profile.sample_rate, len(link.slips)), link.slips)
    axes.set(xlabel="time (ms)", ylabel="samples lost so far")
    return plot


def _phases(sweep: PhaseSweep) -> Figure:
    plot = figure(height=2.4)
    axes = plot.subplots()
    axes.plot(sweep.phases, sweep.errors, ".-")
    axes.axvline(sweep.best, color="#146c2e", label="chosen")
    axes.set(xlabel="ADC sampling phase", ylabel="error (LSB rms)")
    axes.legend()
    return plot


def _ticks(sweep: TickSweep) -> Figure:
    plot = figure(height=2.4)
    axes = plot.subplots()
    ticks = np.arange(len(sweep.false_peaks))
    axes.bar_label(axes.bar(ticks, sweep.false_peaks))
    if sweep.window:
        axes.axvline(sweep.best, color="#146c2e", label="chosen")
        axes.legend()
    height = 1.2 * max(sweep.false_peaks.max(), 10)
    axes.set(xlabel="capture tick in peak mode", ylabel="false peaks", xticks=ticks, ylim=(0, height))
    return plot


def _transfer(transfer: Transfer, profile: Profile) -> Figure:
    plot = figure(height=3.6)
    axes = plot.subplot_mosaic([["curve", "INL"], ["curve", "DNL" if transfer.complete else "INL"]])
    axes["curve"].plot(transfer.codes, transfer.means, label="mean reading")
    axes["curve"].plot(transfer.span, transfer.line(transfer.span), ":", color="black", label="least-squares line")
    axes["curve"].set(xlabel="DAC code", ylabel="ADC code", ylim=np.array([-0.03, 1.03]) * profile.top_code)
    axes["curve"].legend()
    errors = {"INL": (transfer.inl, profile.limits.inl), "DNL": (transfer.dnl, profile.limits.dnl)}
    for name in errors.keys() & axes.keys():
        values, limit = errors[name]
        axes[name].plot(transfer.codes[transfer.unclipped][-len(values) :], values, linewidth=1)
        axes[name].hlines([-limit, limit], *transfer.span, **LIMIT)
        axes[name].set(xlabel="DAC code", ylabel=f"{name} (LSB)")
    return plot


def _spectrum(tone: Tone, profile: Profile) -> Figure:
    plot = figure()
    axes = plot.subplots()
    kilohertz, levels = np.fft.rfftfreq(tone.length, 1000 / profile.sample_rate), tone.dbfs
    axes.plot(kilohertz[1:], levels[1:], linewidth=0.6)
    label = f"harmonics {HARMONICS[0]} to {HARMONICS[-1]}"
    axes.plot(kilohertz[tone.harmonic_bins], levels[tone.harmonic_bins], "o", fillstyle="none", label=label)
    axes.set(xlabel="frequency (kHz)", ylabel="level (dBFS)", ylim=(np.median(levels) - 20, 5))
    axes.legend()
    return plot


def _responses(response: Response, step: Step, profile: Profile) -> Figure:
    plot = figure()
    tones, held = plot.subplots(ncols=2)
    kilohertz = profile.sample_rate / 1000
    tones.plot(response.frequencies * kilohertz, 20 * np.log10(response.gains.clip(1e-3)), ".-")
    tones.hlines(-3, 0, profile.limits.bandwidth * kilohertz, **LIMIT)
    tones.set(xlabel="frequency (kHz)", ylabel="gain (dB)")
    held.plot(np.arange(len(step.levels)) * step.window / kilohertz, step.levels, linewidth=1)
    held.axhline(step.levels[0] * (1 - profile.limits.droop), **LIMIT)
    held.set(xlabel="time after the step (ms)", ylabel="height (LSB)")
    return plot


def _frames(payload: PayloadTrip) -> Figure:
    plot = figure(height=2.3)
    received = np.asarray(payload.received)
    pictures = {"sent": payload.sent, "received": received, "difference × 8": 8 * np.abs(received - payload.sent)}
    for axes, (title, picture) in zip(plot.subplots(ncols=3), pictures.items(), strict=True):
        axes.imshow(picture, cmap="gray_r", vmin=0, vmax=255)
        axes.set(title=title, xticks=[], yticks=[])
    return plot
