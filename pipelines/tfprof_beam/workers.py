"""Worker processes for a local job. On a cluster there are none, and work is done in place.

Beam's own worker processes listen on every network interface and can hang when one dies. So Beam
runs in threads of this process, and those hand the heavy calls to this pool.
"""

import contextlib
import ctypes
import functools
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from multiprocessing.sharedctypes import Synchronized
from typing import Any, TypeVar, cast

from tfprof_core.errors import TfprofError

T = TypeVar("T")

# glibc's M_TRIM_THRESHOLD and M_MMAP_THRESHOLD. Left to itself, it hands each step's buffers back
# to the system and faults them in again.
_KEEP_FREED_MEMORY = {-1: 64 << 20, -3: 32 << 20}
# Here the opposite holds: each of Beam's threads would keep the largest state that it has merged.
_RETURN_FREED_MEMORY = {-3: 128 << 10}

_pool: ProcessPoolExecutor | None = None
_started_ahead: dict[Hashable, Future[Any]] = {}
_work_done: "Synchronized[int] | None" = None


class WorkerDiedError(TfprofError):
    def __init__(self) -> None:
        super().__init__(
            "a worker process died, perhaps for lack of memory; try fewer --workers. "
            "The published tables are whole."
        )


def usable_cores() -> int:
    # Unlike the standard library's count, this one heeds a container's limit.
    from loky import cpu_count

    return int(cpu_count())


@contextlib.contextmanager
def local_workers(count: int) -> Iterator[None]:
    """Within this block, `in_worker` and `map_in_workers` use `count` processes."""
    global _pool, _work_done
    _tune_malloc(_RETURN_FREED_MEMORY)
    context: Any = multiprocessing.get_context("fork" if _can_fork() else "spawn")
    lifeline, held_end = context.Pipe(duplex=False)
    _work_done = context.Value("q", 0)
    pool = _pool = ProcessPoolExecutor(
        count, context, _start_worker, (lifeline, held_end, _work_done)
    )
    try:
        # Processes start on demand, and must do so before this one has other threads.
        with _deferring_ctrl_c():
            for _ in range(count):
                pool.submit(int)
        yield
    except BrokenProcessPool:
        raise WorkerDiedError from None
    finally:
        held_end.close()
        pool.shutdown(cancel_futures=True)
        _started_ahead.clear()
        _work_done = None
    # After a failure the closed pool stays, so that Beam's threads fail rather than do its work.
    _pool = None


def start_ahead(function: Callable[..., Any], *arguments: Any, key: Hashable) -> None:
    """Begin a call that `in_worker` will ask for under the same `key`."""
    if _pool and key not in _started_ahead:
        _started_ahead[key] = _pool.submit(_tidily, function, *arguments)


def in_worker(function: Callable[..., T], *arguments: Any, key: Hashable = None) -> T:
    if _pool is None:
        return function(*arguments)
    call = _started_ahead.pop(key, None) or _pool.submit(_tidily, function, *arguments)
    return cast(T, call.result())


def map_in_workers(function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    return list(
        _pool.map(functools.partial(_tidily, function), items) if _pool else map(function, items)
    )


def add_work_done(work: int) -> None:
    if _work_done:
        with _work_done.get_lock():
            _work_done.value += work


def work_done() -> int:
    # Without the lock, which a killed worker may have taken with it.
    return _work_done.get_obj().value if _work_done else 0


def _tidily(function: Callable[..., T], *arguments: Any) -> T:
    try:
        return function(*arguments)
    finally:
        # A reader's caches refer to each other, and hold arrays that the collector does not weigh.
        gc.collect()


def _tune_malloc(settings: dict[int, int]) -> None:
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for setting in settings.items():
            mallopt(*setting)


def _can_fork() -> bool:
    """Forking spares each worker its imports, but threads and Beam's connections forbid it."""
    alone = threading.active_count() == 1
    return sys.platform == "linux" and alone and "apache_beam" not in sys.modules


@contextlib.contextmanager
def _deferring_ctrl_c() -> Iterator[None]:
    """Children inherit the mask, so that Ctrl-C is for this process alone to answer."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(lifeline: Connection, held_end: Connection, counter: "Synchronized[int]") -> None:
    global _pool, _work_done
    _pool, _work_done = None, counter
    gc.freeze()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _tune_malloc(_KEEP_FREED_MEMORY)

    def exit_with_driver() -> None:
        lifeline.poll(None)
        os._exit(1)

    held_end.close()
    threading.Thread(target=exit_with_driver, daemon=True).start()
