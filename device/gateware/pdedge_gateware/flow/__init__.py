"""From Verilog to a checked bitstream, with Yosys, nextpnr and Project X-Ray."""
