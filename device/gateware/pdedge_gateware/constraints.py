"""Where the design meets the board, and the times that it must keep. Both flows take their constraints from here."""

from pdedge_device.drivers.registers import BUS_CLOCK, NETWORK_CLOCK, TICK_CLOCK

# The PYNQ-Z1 and Z2 have the same part, and the same balls behind these headers (base.xdc of each, in Xilinx/PYNQ).
PART = "xc7z020clg400-1"
PMOD_A = ("Y18", "Y19", "Y16", "Y17", "U18", "U19", "W18", "W19")
PMOD_B = ("W14", "Y14", "T11", "T10", "V16", "W16", "V12", "W13")
ARDUINO = {"D0": "T14", "D4": "V15", "D8": "V17"}
BALLS = {
    **{f"dac_data[{bit}]": ball for bit, ball in enumerate(PMOD_A)},
    **{f"adc_data[{bit}]": ball for bit, ball in enumerate(PMOD_B)},
    "dac_ck": ARDUINO["D0"],
    "adc_ck": ARDUINO["D4"],
    "mains_sync": ARDUINO["D8"],
}

CLOCKS = {"FCLKCLK0": BUS_CLOCK, "FCLKCLK1": TICK_CLOCK, "FCLKCLK2": NETWORK_CLOCK}

# What crosses between the clocks is either one bit through a synchroniser, or a word that stands still for 40 ns.
LONGEST_CROSSING = 15.0  # ns
WIDEST_INPUT_SKEW = 3.0  # ns; under half of the step by which `loopback` moves the ADC's capture
