"""Static timing of a routed design, from Project X-Ray's figures. All times are in nanoseconds."""
