# Builds {{ top }}.bit with Vivado, for the PYNQ-Z1 and the PYNQ-Z2 alike, beside this script:
#
#     {{ command }}
#
# It needs no board files and no IP: the SD image has set the processor up long before a bitstream loads.

cd [file dirname [file normalize [info script]]]
file delete {{ top }}.bit

read_verilog {{ top }}.v
read_xdc pins.xdc
read_xdc timing.xdc
synth_design -top {{ top }} -part {{ constraints.PART }}
opt_design
place_design
route_design
report_timing_summary -file vivado-timing.txt

foreach check {setup hold} {
    set slack [get_property SLACK [get_timing_paths -$check]]
    if {$slack < 0} {
        error "timing is not met (the $check slack is $slack ns), so no bitstream was written; see vivado-timing.txt"
    }
}

# pdedge knows its own bitstream by this number in the file's header.
set_property BITSTREAM.CONFIG.USERID {{ "0x%08X" % identity }} [current_design]
write_bitstream {{ top }}.bit
