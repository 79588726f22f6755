"""Spreads the scan over this machine's cores, or over a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    as_completed,
    wait,
)
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from detectors.errors import InputError

BATCH = 16
_CLUSTER_SECONDS = 30

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Workers:
    executor: Executor
    count: int

    def stream(self, work: Callable[[list[Item]], Result], items: Iterable[Item]) -> Iterator[Result]:
        """`work` on batches, as they finish. Few are under way at once, so a long log is never held in memory."""
        remaining = iter(items)
        running: set[Future[Result]] = set()
        while batch := list(islice(remaining, BATCH)):
            running.add(self.executor.submit(work, batch))
            if len(running) >= 4 * self.count:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
        yield from (future.result() for future in as_completed(running))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _follow_parent() -> None:
    """The parent handles Ctrl-C; and if it is killed, a worker would otherwise wait for its next batch for ever."""

    def leave() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave, daemon=True).start()


@contextmanager
def local(count: int) -> Iterator[Workers]:
    # Spawned, because a forked child would inherit the progress bar's thread and open databases.
    spawn = multiprocessing.get_context("spawn")
    executor = ProcessPoolExecutor(count, spawn, _follow_parent) if count > 1 else ThreadPoolExecutor(1)
    try:
        yield Workers(executor, count)
    except BrokenExecutor:
        raise InputError("a worker died, perhaps for lack of memory: resume with fewer --workers") from None
    finally:
        # A second Ctrl-C in the middle of this would leave the parent and its workers waiting for each other.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        executor.shutdown(cancel_futures=True)
        signal.signal(signal.SIGINT, handler)


@contextmanager
def cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ModuleNotFoundError:
        raise InputError('--scheduler needs Dask: in the checkout, run pip install ".[dask]"') from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CLUSTER_SECONDS)
        except TimeoutError:
            raise InputError(f"the Dask scheduler at {address} has no worker") from None
        try:
            yield Workers(client.get_executor(pure=False), sum(client.nthreads().values()))
        except CancelledError:
            raise InputError(f"lost the Dask scheduler at {address}: run the same command again to go on") from None
        except (KilledWorker, ModuleNotFoundError) as error:
            raise InputError(f"the cluster failed; it needs this same turnguard on every machine: {error}") from None
