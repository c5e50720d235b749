# Runs a script with stand-ins for Vivado's commands. Each prints its name and arguments, separated by tabs.
# usage: tclsh vivado_stand_in.tcl SCRIPT SETUP_SLACK HOLD_SLACK

lassign $argv script slacks(-setup) slacks(-hold)

proc record {args} {
    puts [join $args \t]
    return [lindex $args end]
}

foreach command {
    create_clock current_design get_clocks get_pins get_ports get_timing_paths opt_design place_design
    report_timing_summary route_design set_false_path set_input_delay set_max_delay set_output_delay set_property
    synth_design
} {
    interp alias {} $command {} record $command
}

proc read_verilog {file} {record read_verilog $file [file size $file]}
proc read_xdc {file} {source $file}
proc get_property {name path} {return $::slacks($path)}
proc write_bitstream {file} {close [open $file {WRONLY CREAT EXCL}]}

source $script
