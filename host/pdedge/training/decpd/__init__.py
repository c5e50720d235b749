"""What is particular to training DecPD."""
