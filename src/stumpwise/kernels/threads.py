"""One pool of threads for the whole package. Kernels release the GIL, so they run side by side."""

import concurrent.futures
import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

import joblib

# Waking a thread costs about as much as this many simple operations on a cell.
WORK_PER_THREAD = 100_000


@functools.cache
def pool() -> concurrent.futures.ThreadPoolExecutor:
    """Threads start on demand; the limit is high so that one fit never queues behind another."""
    return concurrent.futures.ThreadPoolExecutor(4096, thread_name_prefix="stumpwise")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)

_usable_cores = functools.cache(joblib.cpu_count)


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for. joblib sets OMP_NUM_THREADS in its workers."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    limit = os.environ.get("OMP_NUM_THREADS", "")
    cores: int = min(_usable_cores(), int(limit)) if limit.isdigit() else _usable_cores()
    return max(1, cores + 1 + (n_jobs or -1))


def threads_worth(work: float, n_threads: int) -> int:
    """How many of `n_threads` repay their waking, for `work` simple operations."""
    return int(max(1, min(n_threads, work // WORK_PER_THREAD)))


def for_ranges(
    run: Callable[[int, int, int], Any],
    n_items: int,
    work_per_item: float,
    n_threads: int,
    most_at_once: int | None = None,
) -> None:
    """Cover `range(n_items)` by calls of `run(start, stop, thread)`, with `thread < n_threads`.

    Each call is short, so that Ctrl-C is seen soon. Uneven items need a low `most_at_once`.
    """
    if n_items == 1:
        run(0, 1, 0)
        return
    n_threads = threads_worth(n_items * work_per_item, min(n_threads, n_items))
    longest = most_at_once or max(1, int(200 * WORK_PER_THREAD / max(work_per_item, 1)))
    step = max(1, min(longest, -(-n_items // (4 * n_threads if n_threads > 1 else 1))))
    starts = iter(range(0, n_items, step))

    def work(thread: int) -> None:
        for start in starts:
            run(start, min(start + step, n_items), thread)

    helpers = [pool().submit(work, thread) for thread in range(1, n_threads)]
    try:
        work(0)
    finally:
        for _ in starts:  # Leave the helpers nothing more to start.
            pass
        for helper in helpers:
            helper.result()


def supervise(
    jobs: Sequence[Callable[[], Any]],
    n_threads: int,
    tick: Callable[[], None],
    cancel: Callable[[], None],
) -> None:
    """Run long jobs on the pool, while this thread stays free to report and to hear Ctrl-C."""
    waiting = iter(jobs)

    def work() -> None:
        for job in waiting:
            job()

    running = {pool().submit(work) for _ in range(min(n_threads, len(jobs)))}
    try:
        while running:
            done, running = concurrent.futures.wait(running, 0.1, "FIRST_EXCEPTION")
            for worker in done:
                worker.result()
            tick()
    except BaseException:
        cancel()
        concurrent.futures.wait(running)
        raise
