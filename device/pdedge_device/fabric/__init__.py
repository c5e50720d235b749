"""The classifier in the FPGA, as the program on the board sees it."""
