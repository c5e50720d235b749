"""The `rtl` board: the real driver against the real gateware, cycle by cycle, with models of all that surrounds it."""
