"""How each primitive passes, launches and takes signals."""

import re
from collections.abc import Callable, Iterable, Iterator

from pdedge_device.errors import CheckError
from pdedge_gateware.flow.netlist import Cell, Pin
from pdedge_gateware.flow.timing.figures import INSTANT, Delay, Figure, Figures, envelope
from pdedge_gateware.flow.timing.graph import Arc, Check, Launch, Unclocked

Element = Arc | Launch | Check
Model = Callable[[Cell, Figures], Iterable[Element]]

SLICES = "CLBLM_L"  # this file has both kinds of slice
FLIP_FLOP = "^(FF_INIT|REG_INIT_FF) "
PROCESSOR_ASYNCHRONOUS = re.compile(r"FCLKRESETN|EMIOGPIO(I|O|TN)|IRQF2P")

# A block RAM's pins: the side whose clock they follow, and their name in the database.
RAM_INPUTS = {
    "ADDRARDADDR": ("A", "ADDRAU"),
    "ADDRBWRADDR": ("B", "ADDRBU"),
    "DIADI": ("A", "DIADIU"),
    "DIBDI": ("B", "DIBDIU"),
    "DIPADIP": ("A", "DIPADIPU"),
    "DIPBDIP": ("B", "DIPBDIPU"),
    "ENARDEN": ("A", "ENARDENU"),
    "ENBWREN": ("B", "ENBWRENU"),
    "RSTRAMARSTRAM": ("A", "RSTRAMAU"),
    "RSTRAMB": ("B", "RSTRAMBU"),
    "WEA": ("A", "WEAU"),
    "WEBWE": ("B", "WEBU"),
}
RAM_OUTPUTS = {"DOADO": "A", "DOBDO": "B", "DOPADOP": "A", "DOPBDOP": "B"}
RAM_CLOCKS = {"A": "CLKARDCLK", "B": "CLKBWRCLK"}
RAM_WRITE_MODES = {"READ_FIRST": "RF", "WRITE_FIRST": "WF", "NO_CHANGE": "NC"}

DSP_CONDITION = re.compile(r"([A-Z]+REG|[AB]_INPUT|USE_DPORT|USE_MULT|USE_PATTERN_DETECT)_(NO_PATDET|[A-Z0-9]+)")
DSP_INSIDE = "inside"


def elements(cell: Cell, figures: Figures) -> list[Element]:
    if cell.kind not in MODELS:
        raise CheckError(f"expected only cells that the timing check knows, found the {cell.kind} {cell.name}")
    if any(re.fullmatch(r"IS_(C|CK|CLK\w*)_INVERTED", name) and cell.number(name) for name in cell.parameters):
        raise CheckError(f"expected only rising clock edges, found a falling one at {cell.name}")
    return list(MODELS[cell.kind](cell, figures))


def is_idle(cell: Cell, port: str) -> bool:
    """Two LUTs of one position share their pins, and each ignores those that only the other reads."""
    return cell.kind.startswith("LUT") and not cell.attributes.get(f"X_ORIG_PORT_{port}", "").strip()


def _lut(cell: Cell, figures: Figures) -> Iterator[Element]:
    for output in cell.outputs:
        for port in cell.inputs:
            if not is_idle(cell, port):
                yield _arc(cell, port, output, figures.worst(SLICES, "^LUT", "IOPATH", port, output))


def _carry(cell: Cell, figures: Figures) -> Iterator[Element]:
    paths = {(figure.first, figure.second) for figure in figures.of(SLICES) if figure.cell.startswith("CARRY4")}
    for port, output in sorted(paths):
        if port in cell.inputs:
            yield _arc(cell, port, output, figures.worst(SLICES, "^CARRY4", "IOPATH", port, output))


def _multiplexer(cell: Cell, figures: Figures) -> Iterator[Element]:
    for port in cell.inputs:
        yield _arc(cell, port, "OUT", figures.worst(SLICES, f"/{cell.bel}$", "IOPATH", port, "OUT"))


def _flip_flop(cell: Cell, figures: Figures) -> Iterator[Element]:
    yield _launch(cell, "CK", "Q", figures.worst(SLICES, FLIP_FLOP, "IOPATH", "CLK", "Q"))
    yield _check(cell, "CK", "D", figures, SLICES, FLIP_FLOP, "DIN")
    enable = _check(cell, "CK", "CE", figures, SLICES, FLIP_FLOP, "CE")
    yield enable
    # The database has no figure for a synchronous reset. The whole way from an asynchronous one to Q stands in for it.
    setup = figures.worst(SLICES, "^(FF_INIT|REG_INIT_FF)_QH ", "IOPATH", "SR", "Q").late
    yield Check(Pin(cell.name, "CK"), Pin(cell.name, "SR"), setup, enable.hold)


def _block_ram(cell: Cell, figures: Figures) -> Iterator[Element]:
    if cell.number("DOA_REG") or cell.number("DOB_REG"):
        raise CheckError(f"expected a block RAM without its output register, found one with it in {cell.name}")
    for port in [*cell.inputs, *cell.outputs]:
        bus, half = _bus(port), ""
        if cell.kind == "RAMB36E1":  # its two halves each have their own clock and control pins
            bus, half = (bus[:-1], bus[-1]) if bus[-1] in "LU" else (bus, "L")
        if bus in RAM_OUTPUTS:
            delay = figures.worst("BRAM_L", "RAMB18TDP_U_DO._REG_U_0", "IOPATH", "CLK.*", f"{bus}U")
            yield _launch(cell, RAM_CLOCKS[RAM_OUTPUTS[bus]] + half, port, delay)
        elif bus in RAM_INPUTS:
            side, name = RAM_INPUTS[bus]
            mode = RAM_WRITE_MODES[cell.parameters.get(f"WRITE_MODE_{side}", "WRITE_FIRST")]
            variant = f"RAMB18TDP_U_WRITE_MODE_U_{mode}" if bus.startswith("DI") else "E1(_ISFIFO_FALSE)? "
            yield _check(cell, RAM_CLOCKS[side] + half, port, figures, "BRAM_L", variant, name)


def _dsp(cell: Cell, figures: Figures) -> Iterator[Element]:
    """The database names each group of figures by the settings under which it holds."""
    settings = {name: cell.setting(name) for name in cell.parameters}
    known = _dsp_figures(figures, settings)
    for output in cell.outputs:
        if delay := known.get(("IOPATH", "CLK", _bus(output))):
            yield _launch(cell, "CLK", output, delay)
    for port in cell.inputs:
        if setup := known.get(("SETUP", _bus(port), "CLK")) or known.get(("SETUP", port, "CLK")):
            hold = known.get(("HOLD", _bus(port), "CLK")) or known["HOLD", port, "CLK"]
            yield Check(Pin(cell.name, "CLK"), Pin(cell.name, port), setup.late, hold.late)
        for output in cell.outputs:
            if port != "CLK" and (delay := known.get(("IOPATH", _bus(port), _bus(output)))):
                yield _arc(cell, port, output, delay)
    # There are no figures between its own registers. None is slower than the way to P with M and P switched off.
    bare = _dsp_figures(figures, settings | {"AREG": "1", "BREG": "1", "MREG": "0", "PREG": "0"})
    yield _launch(cell, "CLK", DSP_INSIDE, bare["IOPATH", "CLK", "P"])
    yield Check(Pin(cell.name, "CLK"), Pin(cell.name, DSP_INSIDE), 0, 0)


def _dsp_figures(figures: Figures, settings: dict[str, str]) -> dict[tuple[str, str, str], Delay]:
    holding = {
        variant
        for variant in {figure.cell for figure in figures.of("DSP_R")}
        if all(settings[name] == value for name, value in DSP_CONDITION.findall(variant.removeprefix("DSP48E1")))
    }
    return _by_pins(figure for figure in figures.of("DSP_R") if figure.cell in holding)


def _processor(cell: Cell, figures: Figures) -> Iterator[Element]:
    launches = {figure.second: figure for figure in figures.of("PSS2") if figure.kind == "IOPATH"}
    clocks = {figure.first: figure.second for figure in figures.of("PSS2") if figure.kind == "SETUP"}
    for port in cell.outputs:
        if PROCESSOR_ASYNCHRONOUS.fullmatch(_bus(port)):
            yield Launch(Unclocked.ASYNCHRONOUS, Pin(cell.name, port), INSTANT)
        elif figure := launches.get(_bus(port)):
            yield _launch(cell, figure.first, port, figure.delay)
    for port in cell.inputs:
        if PROCESSOR_ASYNCHRONOUS.fullmatch(_bus(port)):
            yield Check(Unclocked.ASYNCHRONOUS, Pin(cell.name, port), 0, 0)
        elif clock := clocks.get(_bus(port)):
            yield _check(cell, clock, port, figures, "PSS2", "PS7", _bus(port))


def _output_register(cell: Cell, figures: Figures) -> Iterator[Element]:
    if cell.parameters.get("DDR_CLK_EDGE") != "SAME_EDGE":
        raise CheckError(f"expected only rising clock edges, found the ODDR {cell.name} without SAME_EDGE")
    yield _launch(cell, "CK", "Q", figures.worst("RIOI3", "OUTFF_SAMEEDGE", "IOPATH", "CLK", "Q"))
    for port, name in {"D1": "D1", "D2": "D2", "CE": "OCE", "SR": "SR"}.items():
        yield _check(cell, "CK", port, figures, "RIOI3", "OUTFF(_DDR)? ", name)


def _clock_buffer(cell: Cell, figures: Figures) -> Iterator[Element]:
    yield _arc(cell, "I0", "O", figures.worst("CLK_BUFG_TOP_R", "BUFGCTRL", "IOPATH", "I", "O"))


def _pad_buffer(cell: Cell, figures: Figures) -> Iterator[Element]:
    """The database has no delay for these, so a path begins or ends on the chip's side of them."""
    yield _arc(cell, "PAD" if cell.kind == "IBUF" else "IN", "OUT", INSTANT)


def _pad(cell: Cell, figures: Figures) -> Iterator[Element]:
    pin = Pin(cell.name, "PAD")
    yield Launch(Unclocked.PAD, pin, INSTANT) if cell.outputs else Check(Unclocked.PAD, pin, 0, 0)


def _arc(cell: Cell, port: str, output: str, delay: Delay) -> Arc:
    return Arc(Pin(cell.name, port), Pin(cell.name, output), delay)


def _launch(cell: Cell, clock: str, port: str, delay: Delay) -> Launch:
    return Launch(Pin(cell.name, clock), Pin(cell.name, port), delay)


def _check(cell: Cell, clock: str, port: str, figures: Figures, file: str, variant: str, name: str) -> Check:
    setup, hold = (figures.worst(file, variant, kind, name).late for kind in ("SETUP", "HOLD"))
    return Check(Pin(cell.name, clock), Pin(cell.name, port), setup, hold)


def _by_pins(figures: Iterable[Figure]) -> dict[tuple[str, str, str], Delay]:
    merged: dict[tuple[str, str, str], Delay] = {}
    for figure in figures:
        key = figure.kind, figure.first, figure.second
        merged[key] = envelope([figure.delay, merged.get(key, figure.delay)])
    return merged


def _bus(port: str) -> str:
    return port.rstrip("0123456789")


MODELS: dict[str, Model] = {
    **{f"LUT{inputs}": _lut for inputs in range(1, 7)},
    **dict.fromkeys(("FDRE", "FDSE", "FDCE", "FDPE"), _flip_flop),
    **dict.fromkeys(("MUXF7", "MUXF8"), _multiplexer),
    **dict.fromkeys(("RAMB18E1", "RAMB36E1"), _block_ram),
    **dict.fromkeys(("IBUF", "OBUF"), _pad_buffer),
    "BUFGCTRL": _clock_buffer,
    "CARRY4": _carry,
    "DSP48E1": _dsp,
    "ODDR": _output_register,
    "PAD": _pad,
    "PS7": _processor,
}
