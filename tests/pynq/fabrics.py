"""What lies behind a fake DMA.

A fabric takes bytes from the sender (`accept`), gives bytes to the receiver (`emit`), and `runs` up to a moment,
calling `move` whenever the DMA would have something to do.
"""

from collections import deque


class Fifo:
    def __init__(self, size=4096):
        self.size, self.level = size, 0
        self.pieces = deque()

    def accept(self, data, last=True):
        count = min(len(data), self.size - self.level)
        if count:
            self.pieces.append((bytes(data[:count]), last and count == len(data)))
            self.level += count
        return count

    def emit(self, room):
        if not self.pieces:
            return b"", False
        data, last = self.pieces.popleft()
        if len(data) > room:
            self.pieces.appendleft((data[room:], last))
            data, last = data[:room], False
        self.level -= len(data)
        return data, last

    def run(self, moment, move):
        move()
