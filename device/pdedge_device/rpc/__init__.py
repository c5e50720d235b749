"""The calls between a host and a board: their encoding, their way across a console, and both ends."""
