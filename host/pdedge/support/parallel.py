"""Work on many files at once. Threads serve, for image decoders, numpy and the kernels all release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

AHEAD = 8  # items a core that are begun before their turn, so that one slow item does not idle the others

Item = TypeVar("Item")
Result = TypeVar("Result")


def on_all_cores(work: Callable[[Item], Result], items: Sequence[Item], doing: str) -> Iterator[Result]:
    """The results in order, under a progress bar. A failure or an interrupt drops the work not yet begun."""
    if len(items) == 1:
        yield work(items[0])
        return
    from pdedge.support.progress import progress  # a tenth of the time that one file takes to classify

    yield from progress(_in_order(work, items), doing, total=len(items))


def keep_freed_memory() -> None:
    """glibc keeps freed memory up to twice the largest block that it has had back, so this hands it a large one.

    Otherwise it returns each image's buffers to the system, and faulting them in again takes as long as decoding.
    """
    bytes(2**24)


def _in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """As `Executor.map`, which would hold a future and a result for every item."""
    keep_freed_memory()
    cores = os.cpu_count() or 1
    pool = ThreadPoolExecutor(cores)
    begun: deque[Future[Result]] = deque()
    try:
        for item in items:
            begun.append(pool.submit(work, item))
            if len(begun) > AHEAD * cores:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
