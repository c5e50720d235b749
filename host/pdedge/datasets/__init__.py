"""Labelled sets of files, and how they are split for training and testing."""
