"""Processes that work through a batch: one beside this one, or those of a Dask cluster."""

from __future__ import annotations

import ctypes
import logging
import multiprocessing
import os
import platform
import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from algorithms.errors import InputError

T = TypeVar("T")
Work = Iterable[Callable[[], T]]
Runner = Callable[[Work[T]], Iterator[tuple[int, T | None]]]
"""Gives each piece's number and answer as it ends, or None for one that took its worker down with it."""

CONNECT_SECONDS, WAIT_SECONDS = 10, 120
AHEAD_FOR_EACH_WORKER = 3
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_one_at_a_time = threading.Lock()


def in_child(work: Work[T]) -> Iterator[tuple[int, T | None]]:
    """A decoder that crashes, or a study that exhausts the memory, then ends only the child."""
    pool = None
    try:
        for number, piece in enumerate(work):
            pool = pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_parent)
            try:
                yield number, pool.submit(piece).result()
            except BrokenProcessPool:
                pool = None
                yield number, None
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)


def on_cluster(workers: int | None, scheduler: str | None, work: Work[T]) -> Iterator[tuple[int, T | None]]:
    """On so many new workers on loopback, or on those of a scheduler."""
    try:
        import distributed
    except ImportError:
        raise InputError("--workers and --scheduler need Dask: pip install 'tomolens[cluster]'.") from None
    with ExitStack() as stack:
        # It logs what it recovers from by itself, such as a result that was lost with its worker.
        stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
        address = scheduler or stack.enter_context(_local_cluster(workers))
        try:
            client = stack.enter_context(distributed.Client(address, timeout=CONNECT_SECONDS))
            client.wait_for_workers(1, WAIT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{scheduler or 'The cluster'}: no Dask scheduler with a worker answers."
            ) from error
        waiting, numbers, running = enumerate(work), dict[str, int](), distributed.as_completed()
        while True:
            seats = _seats(client.scheduler_info(-1)["workers"].values())
            for number, piece in islice(
                waiting, max(0, AHEAD_FOR_EACH_WORKER * max(len(seats), 1) - len(numbers))
            ):
                future = client.submit(partial(_in_seat, seats, piece), pure=False)
                numbers[future.key] = number
                running.add(future)
            if not numbers:
                return
            future = next(running)
            try:
                answer = future.result()
            except distributed.KilledWorker:
                answer = None
            except ImportError as error:
                raise InputError(f"The workers need this version of Tomolens installed ({error}).") from error
            except distributed.CancelledError as error:
                raise InputError("The scheduler has gone. Run the same command to go on.") from error
            yield numbers.pop(future.key), answer


def _local_cluster(workers: int | None) -> Any:
    from distributed import LocalCluster

    closed = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs=closed,
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )


def _seats(workers: Iterable[Mapping[str, Any]]) -> dict[str, tuple[int, int]]:
    """By a worker's name: its place among those of its machine, and how many they are."""
    listed = sorted(workers, key=lambda each: str(each["name"]))
    totals, seen, seats = Counter(each["host"] for each in listed), Counter[str](), {}
    for each in listed:
        seats[str(each["name"])] = seen[each["host"]], totals[each["host"]]
        seen[each["host"]] += 1
    return seats


def _in_seat(seats: Mapping[str, tuple[int, int]], piece: Callable[[], T]) -> T:
    from distributed import get_worker

    # A worker's threads would only compete for its model and its cores.
    with _one_at_a_time:
        take_seat(*seats.get(str(get_worker().name), (0, 1)))
        return piece()


def take_seat(place: int, neighbours: int) -> None:
    """An equal share of the machine's cores, and one of its GPUs. Both hold for the calling thread."""
    import torch
    from dask.system import CPU_COUNT

    if platform.libc_ver()[0] == "glibc":
        # Dask has the allocator hand every large block back at once. A network would spend half of its
        # time on getting them again.
        for setting, size in ((_TRIM_THRESHOLD, 256 << 20), (_MMAP_THRESHOLD, 32 << 20)):
            ctypes.CDLL(None).mallopt(setting, size)
    torch.set_num_threads(max(1, CPU_COUNT // neighbours))
    if torch.cuda.is_available():
        torch.cuda.set_device(place % torch.cuda.device_count())


def _follow_parent() -> None:
    """A child must not outlive a run that was killed, and go on writing beside the next."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, lambda *_: os._exit(1))
    threading.Thread(target=watch, daemon=True).start()
