"""The design in the fabric, its simulation, and the tools that make a bitstream of it."""
