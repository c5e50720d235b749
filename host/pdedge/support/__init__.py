"""What the commands share: threads, progress bars, and the programs and packages of this computer."""
