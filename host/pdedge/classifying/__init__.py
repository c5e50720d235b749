"""A model on the host: its decisions on files, and its accuracy on a labelled set."""
