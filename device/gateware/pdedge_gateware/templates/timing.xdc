# For Vivado. The open flow takes the same figures from pdedge itself, and does not read this file.

{% for pin, hertz in constraints.CLOCKS.items() %}
create_clock -name {{ pin }} -period {{ "%.3f" % (1e9 / hertz) }} [get_pins {processor/FCLKCLK[{{ pin[-1] }}]}]
{% endfor %}

# The clocks are unrelated. What crosses is one bit through a synchroniser, or a word that stands still.
{% for source in constraints.CLOCKS %}
{% for target in constraints.CLOCKS if target != source %}
set_max_delay -datapath_only -from [get_clocks {{ source }}] -to [get_clocks {{ target }}] {{ constraints.LONGEST_CROSSING }}
{% endfor %}
{% endfor %}

# The converters' clocks leave through registers like their data, so the logic spaces the edges. What is left to
# constrain is the way between each register and its pad, which gets one tick.
{% set tick = "%.3f" % (1e9 / constraints.CLOCKS["FCLKCLK1"]) %}
set_property IOB TRUE [get_ports {dac_data[*] dac_ck adc_data[*]}]
set_output_delay -clock FCLKCLK1 0 [get_ports {dac_data[*] dac_ck adc_ck}]
set_max_delay -datapath_only -from [get_clocks FCLKCLK1] -to [get_ports {dac_data[*] dac_ck adc_ck}] {{ tick }}
set_input_delay -clock FCLKCLK1 0 [get_ports {adc_data[*]}]
set_max_delay -datapath_only -from [get_ports {adc_data[*]}] -to [get_clocks FCLKCLK1] {{ tick }}

# Asynchronous, and behind a synchroniser.
set_false_path -from [get_ports mains_sync]
