"""The real-time loop from a converter's blocks to timed decisions, and the replays and benchmarks that run it."""
