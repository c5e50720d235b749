"""The design in the fabric, in Amaranth. `top` holds it all; `core` is the part without the chip's primitives."""
