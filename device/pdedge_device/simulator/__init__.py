"""Converters and a sensor that need no board: an analog model, paced like the real thing."""
