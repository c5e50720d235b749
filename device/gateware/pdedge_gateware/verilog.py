"""The design as Verilog."""

from amaranth.back import verilog

from pdedge_gateware.design.axi import flat_ports
from pdedge_gateware.design.top import Top

TOP_MODULE = "pdedge"


def top_verilog(identity: int) -> str:
    top = Top(identity)
    ports = [(name, signal, None) for name, signal in flat_ports(top).items()]
    text: str = verilog.convert(top, name=TOP_MODULE, ports=ports, emit_src=False, strip_internal_attrs=True)
    return text
