"""What is particular to training the micro-CNN."""
