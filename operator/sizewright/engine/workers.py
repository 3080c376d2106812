"""Spreads the pure analysis over processes, since Python runs one thread at a time."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from sizewright.base.errors import Reason, SizewrightError

T = TypeVar("T")
Result = TypeVar("Result")
_MOST_PROCESSES = 4
# Set before the fork, so that the work needs no pickling.
_work: Any = None


def spare_processes() -> int:
    """A fork is safe only on Linux."""
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES) if sys.platform == "linux" else 1


@contextmanager
def forked(work: Callable[[T], Result], processes: int) -> Iterator[Callable[[T], Result]]:
    """The same function, which any thread may call. Enter it before those threads start."""
    global _work
    if processes < 2:
        # Threads that take turns at every small array operation are slower than one at a time.
        turn = threading.Lock()

        def in_turn(argument: T) -> Result:
            with turn:
                return work(argument)

        yield in_turn
        return
    _work = work
    # The collector would otherwise touch, and so copy, every page that the processes share.
    gc.freeze()
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _leave_interrupts_to_the_parent)
    try:
        pool.submit(int).result()
        yield lambda argument: pool.submit(_call, argument).result()
    except BrokenProcessPool:
        raise SizewrightError(
            Reason.INTERNAL_ERROR, "a worker process was killed, perhaps for lack of memory"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)
        gc.unfreeze()
        _work = None


def _leave_interrupts_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_the_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    threading.Thread(target=end_with_the_parent, daemon=True).start()


def _call(argument: object) -> Any:
    return _work(argument)
