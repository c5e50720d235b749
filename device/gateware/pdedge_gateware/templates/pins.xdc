# PYNQ-Z1 and PYNQ-Z2: DAC data on Pmod A, ADC data on Pmod B, the clocks and the sync input on the Arduino header.
# Change the balls to suit your wiring. pdedge never replaces this file.

{% for port, ball in constraints.BALLS.items() %}
set_property -dict {PACKAGE_PIN {{ ball }} IOSTANDARD LVCMOS33} [get_ports {{ "{" ~ port ~ "}" }}]
{% endfor %}

# An open input reads as a steady 0, not as noise or as mains edges.
set_property PULLTYPE PULLDOWN [get_ports {adc_data[*] mains_sync}]
