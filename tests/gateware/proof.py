"""What the DMA can never do, as logic for Yosys's SAT solver."""

import shutil
import subprocess

from amaranth import Cat, Module, ResetSignal, Signal
from amaranth.lib.wiring import Component, In, Out, connect, flipped

from pdedge_device.drivers.registers import ARMING_KEY, LINE_BYTES
from pdedge_gateware.design.axi import GENERAL_PORT, MEMORY_PORT
from pdedge_gateware.design.core import Core
from pdedge_gateware.simulation.apart import BUS_BITS, hollow_classifier
from pdedge_gateware.simulation.build import YOSYS, as_rtlil

SOLVER = ("yosys",) if shutil.which("yosys") else YOSYS  # ours takes a minute to prepare itself at first
CLAIMS = ("idle_until_armed", "within_rings", "quiet_once_disarmed", "offers_stand")
# Their outputs become free inputs, so the proof holds whatever they do, and however the two clocks drift.
CUT_OUT = ("player", "capture", "mains", "converters")


class Claims(Component):
    """Nothing is assumed: the processor and the memory may break every rule of AXI, and the reset may come at any time.

    The `lemmas` only make the claims inductive. They are proved too.
    """

    def __init__(self):
        verdicts = {name: Out(1) for name in (*CLAIMS, "lemmas")}
        super().__init__({"gp": In(GENERAL_PORT), "hp": Out(MEMORY_PORT), "any_report": In(BUS_BITS), **verdicts})

    def elaborate(self, platform):
        m = Module()
        m.submodules.core = core = Core(1, hollow_classifier())
        m.d.comb += core.classifier.receiver.from_half.eq(self.any_report)
        connect(m, flipped(self.gp), core.gp)
        connect(m, core.hp, flipped(self.hp))
        hp = self.hp

        def past(value):
            copy = Signal(len(value), reset_less=True)
            m.d.sync += copy.eq(value)
            return copy

        key_seen = Signal(reset_less=True)
        m.d.sync += key_seen.eq(key_seen | (self.gp.w.data == ARMING_KEY))
        lemmas = [key_seen | ~core.active & (core.port.write_data != ARMING_KEY), ~hp.w.valid | core.writer.busy]
        within, quiet, standing = [], [], []
        for channel, direction in ((hp.ar, core.reader), (hp.aw, core.writer)):
            ring = direction.ring
            first, end = Signal.like(ring.first), Signal.like(ring.end)  # as they were when the DMA was armed
            with m.If(~core.active):
                m.d.sync += [first.eq(ring.first), end.eq(ring.end)]
            beyond = channel.addr + (channel.len + 1 << channel.size)
            within.append(~channel.valid | (first * LINE_BYTES <= channel.addr) & (beyond <= end * LINE_BYTES))
            waited = past(channel.valid & ~channel.ready & ~ResetSignal())
            quiet.append(~channel.valid | waited | past(core.armed))
            standing.append(~waited | channel.valid & (channel.addr == past(channel.addr)))
            lemmas += [
                ~channel.valid | direction.busy,
                ~core.active | (first == ring.first) & (end == ring.end),
                ~core.active | (first >= end) | (first <= ring.line) & (ring.line < end),
            ]
        m.d.comb += [
            self.idle_until_armed.eq(key_seen | ~(hp.ar.valid | hp.aw.valid | hp.w.valid)),
            self.within_rings.eq(Cat(within).all()),
            self.quiet_once_disarmed.eq(Cat(quiet).all()),
            self.offers_stand.eq(Cat(standing).all()),
            self.lemmas.eq(Cat(lemmas).all()),
        ]
        return m


def holds_for_ever(folder):
    """By induction, from the state in which the FPGA is configured."""
    log = _solve(folder, f"-tempinduct -maxsteps 2 {' '.join(f'-prove {name} 1' for name in (*CLAIMS, 'lemmas'))}")
    return "Induction step proven: SUCCESS!" in log


def is_broken_within(folder, claim, cycles):
    """Whether some inputs really lead from that state to a breach."""
    return "model found: FAIL!" in _solve(folder, f"-seq {cycles} -set rst 0 -prove {claim} 1")


def _solve(folder, options):
    (folder / "claims.il").write_text(as_rtlil(Claims(), "claims"))
    cuts = " ".join(f"claims.design.core/c:{name}" for name in CUT_OUT)
    script = (
        f"read_rtlil claims.il; proc; select -assert-count {len(CUT_OUT)} {cuts}; cutpoint {cuts}; "
        f"hierarchy -top claims; flatten; opt_clean; sat {options}"
    )
    return subprocess.run([*SOLVER, "-p", script], cwd=folder, capture_output=True, text=True, check=True).stdout
