"""Sets each measurement beside its limit in the profile, and says how it was taken or why it was not."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pdedge.loopback_testing.dynamic import HARMONICS, Response, Step, Tone
from pdedge.loopback_testing.figure import CATALOGUE, Figure
from pdedge.loopback_testing.payload import BEST_PSNR, PayloadTrip
from pdedge.loopback_testing.peak import CROSSINGS, LEAST_WINDOW, TickSweep
from pdedge.loopback_testing.procedure import Measurements
from pdedge.loopback_testing.static import Transfer
from pdedge_device.converter.profile import Profile


def tabulate_figures(measured: Measurements) -> dict[str, Figure]:
    profile = measured.profile
    figures = list(_link(measured))
    if measured.tick_sweep:
        figures += _peak(measured.tick_sweep)
    if measured.transfer and not profile.digital:
        figures += _static(measured.transfer, profile)
    if measured.tone:
        figures += _spectral(measured.tone, profile)
    if measured.response:
        figures.append(_bandwidth(measured.response, profile))
    if measured.step:
        figures.append(_droop(measured.step, profile))
    if measured.payload:
        figures += _payload(measured.payload, profile)
    found = {figure.key: figure for figure in figures}
    ticked = measured.capture_ticks > 1
    applies = {"changed_samples": profile.digital, "capture_tick": ticked, "capture_window": ticked}
    keys = [key for key in CATALOGUE if applies.get(key, True)]
    return {key: found.get(key) or Figure(key, None, _why_not(key, measured)) for key in keys}


def _why_not(key: str, measured: Measurements) -> str:
    if measured.profile.digital and CATALOGUE[key][0] in ("static", "dynamic") and key != "delay":
        return "the route is digital: there is no converter"
    if not measured.calibration:
        return "needs a sound link"
    return {
        "phase": "the driver has one fixed phase",
        "capture_tick": "the profile turns peak mode off",
        "capture_window": "the profile turns peak mode off",
        "delay": "the test pattern was not found in the capture",
        "dnl": "needs every code, which takes too long on this route",
        "missing_codes": "needs every code, which takes too long on this route",
    }.get(key, "no frame arrived whole")


def _link(measured: Measurements) -> Iterator[Figure]:
    link, limits = measured.link, measured.profile.limits
    if measured.undelivered:
        yield Figure("lost_samples", measured.undelivered, "by the driver's count", highest=0)
    elif link:
        method = f"slips of a random pattern over {link.samples:,} samples, and the driver's count"
        yield Figure("lost_samples", link.lost_samples, method, highest=limits.lost_samples)
    if link:
        replayed, lost = (measured.payload.frames, measured.payload.lost) if measured.payload else (0, 0)
        method = f"of {measured.plan.link_frames} that carried the pattern and {replayed} that were replayed"
        yield Figure("lost_frames", link.lost_frames + lost, method, highest=limits.lost_frames)
    if link and link.delay is not None:
        yield Figure("delay", link.delay, "lag of the random pattern", 0, -limits.delay, limits.delay)
    if link and measured.transfer and measured.profile.digital:
        changed = link.changed_samples + measured.transfer.changed_samples
        yield Figure("changed_samples", changed, "of the random pattern and a staircase over the codes", highest=0)
    if sweep := measured.phase_sweep:
        yield Figure("phase", sweep.best, f"the middle of the clean window, of {len(sweep.phases)} phases tried")


def _peak(sweep: TickSweep) -> Iterator[Figure]:
    counts = ", ".join(map(str, sweep.false_peaks))
    method = f"ticks in a row with no false peak in {CROSSINGS:,} crossings of mid-scale; from tick 0 they had {counts}"
    yield Figure("capture_window", sweep.window, method, 1, lowest=LEAST_WINDOW)  # its edges lie between ticks
    if sweep.window:
        yield Figure("capture_tick", sweep.best, f"the middle of that window, of {len(sweep.false_peaks)} ticks tried")
    else:
        yield Figure("capture_tick", None, "no tick is clean")


def _static(transfer: Transfer, profile: Profile) -> Iterator[Figure]:
    limits, error = profile.limits, transfer.level_uncertainty
    first, last = transfer.span
    levels, hits = transfer.readings.shape
    line = f"the least-squares line over DAC codes {first} to {last}"
    millivolts = 1000 * transfer.offset * (profile.volts[1] - profile.volts[0]) / profile.top_code
    yield Figure("polarity", math.copysign(1, transfer.gain), "inverting" if transfer.gain < 0 else "not inverting")
    gains = 1 - limits.gain_error, 1 + limits.gain_error
    yield Figure("gain", abs(transfer.gain), f"slope of {line}", 2 * error / (last - first), *gains)
    method = f"of that line at mid-scale: {millivolts:z.1f} mV of the profile's nominal range"
    yield Figure("offset", transfer.offset, method, error, -limits.offset, limits.offset)
    method, blur = "share of the DAC's range that is flat, at the worse end", transfer.margin / profile.top_code
    yield Figure("clipping", 100 * transfer.clipping, method, 100 * blur, highest=100 * limits.clipping)
    method = f"largest distance from that line; staircase of {levels:,} codes, {hits} hits per code"
    yield Figure("inl", float(np.abs(transfer.inl).max()), method, error, highest=limits.inl)
    method = "spread of the hits at each code, less the ADC's rounding"
    yield Figure("noise", transfer.noise, method, transfer.noise_uncertainty, highest=limits.noise)
    if transfer.complete:
        method = "largest error of a step between DAC codes, beyond the rounding of perfect converters at this gain"
        yield Figure("dnl", float(np.abs(transfer.dnl).max()), method, error * math.sqrt(2), highest=limits.dnl)
        absent, skipped = transfer.absent_codes, min(transfer.skipped_codes, transfer.absent_codes)
        method = f"{absent} ADC codes never seen, less {skipped} that perfect converters may skip at this gain"
        yield Figure("missing_codes", absent - skipped, method, highest=limits.missing_codes)


def _spectral(tone: Tone, profile: Profile) -> Iterator[Figure]:
    limits, error = profile.limits, tone.uncertainty
    method = (
        f"tone of {tone.cycles / tone.length * profile.sample_rate:,.6g} Hz at {tone.dbfs[tone.cycles]:.2f} dBFS, "
        f"{tone.cycles} cycles in {tone.length:,} samples, no window; without the harmonics"
    )
    harmonics = f"harmonics {HARMONICS[0]} to {HARMONICS[-1]}, folded"
    yield Figure("snr", tone.snr, method, error, lowest=limits.snr)
    yield Figure("sinad", tone.sinad, "that tone against all else but DC", error, lowest=limits.sinad)
    yield Figure(
        "thd", tone.thd, f"{harmonics}, against that tone", tone.spur_uncertainty(-tone.thd), highest=limits.thd
    )
    method = "that tone against the largest other line but DC"
    yield Figure("sfdr", tone.sfdr, method, tone.spur_uncertainty(tone.sfdr), lowest=limits.sfdr)
    yield Figure("enob", tone.enob, "from SINAD, referred to full scale", error / 6.02, lowest=limits.enob)


def _bandwidth(response: Response, profile: Profile) -> Figure:
    kilohertz = profile.sample_rate / 1000
    low, high = response.frequencies[[0, -1]] * kilohertz
    method = f"3 dB below the first of {len(response.frequencies)} tones, from {low:,.4g} to {high:,.4g} kHz"
    lowest = min(profile.limits.bandwidth * kilohertz, float(high))
    figure = Figure("bandwidth", response.bandwidth * kilohertz, method, response.uncertainty * kilohertz, lowest)
    return replace(figure, at_least=bool(response.bandwidth == response.frequencies[-1]))


def _droop(step: Step, profile: Profile) -> Figure:
    length = len(step.levels) * step.window
    method = f"of a step of 30% of full scale, over {length:,} samples ({1000 * length / profile.sample_rate:,.1f} ms)"
    return Figure("droop", 100 * step.droop, method, 100 * step.uncertainty, highest=100 * profile.limits.droop)


def _payload(payload: PayloadTrip, profile: Profile) -> Iterator[Figure]:
    height, width = payload.sent.shape
    frames = f"{payload.frames} simulated PRPD frames, sent as {width}×{height}"
    if payload.psnr is not None:
        method = f"the worst of {frames}, after calibration by their pilots"
        yield Figure("psnr", payload.psnr, method, lowest=profile.limits.psnr, at_least=payload.psnr == BEST_PSNR)
    method = f"decisions on {frames}, against those without the converters"
    yield Figure("agreement", 100 * payload.agreed / payload.frames, method, lowest=100 * profile.limits.agreement)
