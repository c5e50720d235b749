"""The design as Verilog."""

import re

from amaranth.back import verilog

from pdedge_gateware.constraints import PART
from pdedge_gateware.design.axi import flat_ports
from pdedge_gateware.design.top import Top

TOP_MODULE = "pdedge"
# A block RAM is blank once the FPGA is configured. Yosys would take minutes to read that word by word.
BLANK_MEMORY = re.compile(r" *initial begin\n(?: *\S+ ?\[\d+\] = \d+'[hd]0+;\n)+ *end\n")


def top_verilog(identity: int) -> str:
    top = Top(identity)
    ports = [(name, signal, None) for name, signal in flat_ports(top).items()]
    text: str = verilog.convert(
        top, platform=PART, name=TOP_MODULE, ports=ports, emit_src=False, strip_internal_attrs=True
    )
    return BLANK_MEMORY.sub("", text)
