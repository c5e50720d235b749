"""A routed design as a timing graph. Every pin that can change must have a place in it."""

from collections.abc import Mapping

from pdedge_device.errors import CheckError
from pdedge_gateware.flow.chip import Chip
from pdedge_gateware.flow.netlist import CONSTANT_CELLS, Netlist, Pin
from pdedge_gateware.flow.timing import cells
from pdedge_gateware.flow.timing.figures import Figures
from pdedge_gateware.flow.timing.graph import Arc, Check, Clock, Graph, Launch
from pdedge_gateware.flow.timing.wires import Wires


def extract(netlist: Netlist, chip: Chip, frequencies: Mapping[str, int]) -> Graph:
    figures = Figures(chip.database)
    graph = Graph()
    for cell in netlist.cells.values():
        if cell.kind == "PS7":
            graph.clocks |= {Pin(cell.name, port): Clock(port, 1e9 / hertz) for port, hertz in frequencies.items()}
        for element in [] if cell.kind in CONSTANT_CELLS else cells.elements(cell, figures):
            match element:
                case Arc():
                    graph.arcs.append(element)
                case Launch() if _is_used(netlist, element.pin):
                    graph.launches.append(element)
                case Check():
                    graph.checks.append(element)
    graph.arcs += _wire_arcs(netlist, Wires(chip, figures), _modelled_pins(graph))
    return graph


def _is_used(netlist: Netlist, output: Pin) -> bool:
    """An output that nothing reads needs no clock."""
    cell = netlist.cells[output.cell]
    if output.port in cell.outputs:
        return bool(netlist.nets[cell.outputs[output.port]].sinks)
    return output.port == cells.DSP_INSIDE and "CLK" in cell.inputs and netlist.constant(cell.inputs["CLK"]) is None


def _modelled_pins(graph: Graph) -> set[Pin]:
    ends: list[Launch | Check] = [*graph.launches, *graph.checks]
    return {
        *graph.clocks,
        *(pin for arc in graph.arcs for pin in (arc.source, arc.target)),
        *(pin for end in ends for pin in (end.pin, end.clock) if isinstance(pin, Pin)),
    }


def _wire_arcs(netlist: Netlist, wires: Wires, modelled: set[Pin]) -> list[Arc]:
    arcs = []
    for number, net in netlist.nets.items():
        sinks = [sink for sink in net.sinks if not cells.is_idle(netlist.cells[sink.cell], sink.port)]
        if not sinks or netlist.constant(number) is not None:
            continue
        if net.driver is None:
            raise CheckError(f"expected a driver for {net.name}, found none")
        for pin in (net.driver, *sinks):
            if pin not in modelled:
                kind = netlist.cells[pin.cell].kind
                raise CheckError(f"expected only pins that the timing check knows, found {netlist.label(pin)} ({kind})")
        delays = wires.delays(netlist, net, sinks)
        arcs += [Arc(net.driver, sink, delays[sink]) for sink in sinks]
    return arcs
