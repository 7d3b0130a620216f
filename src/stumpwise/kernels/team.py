"""Threads that share the work inside a running kernel.

A boosting round on a mid-sized table takes about as long as waking a sleeping thread. So, while a
fit runs, helpers stay awake and claim tasks from a counter. The leader claims them too, and waits
only for tasks already begun: a helper that the system has put aside delays nobody.

Threads claim from opposite ends, so that each finds much the same rows in its cache as last time.
"""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from stumpwise.kernels.buffers import Ints
from stumpwise.kernels.simd import instruction
from stumpwise.kernels.structs import Struct, Task, kernel
from stumpwise.kernels.threads import pool

# Positions in `Team.signals`, a cache line apart. The first holds a range of tasks, as two halves.
_UNCLAIMED, _UNFINISHED, _DISMISSED, _CANCELLED = 0, 8, 16, 24
_SPINS_BEFORE_YIELD = 20_000
_YIELD = "SwitchToThread" if os.name == "nt" else "sched_yield"


class CancelledError(Exception):
    """Ends the kernels of a team that was cancelled."""


@instruction(types.int64, None)
def _read(builder: Any, pointer: Any) -> Any:
    return builder.load_atomic(pointer, "acquire", 8)


@instruction(types.none, None, types.int64)
def _add(builder: Any, pointer: Any, amount: Any) -> None:
    builder.atomic_rmw("add", pointer, amount, "acq_rel")


@instruction(types.boolean, None, types.int64, types.int64)
def _swap_if(builder: Any, pointer: Any, expected: Any, value: Any) -> Any:
    return builder.extract_value(builder.cmpxchg(pointer, expected, value, "acq_rel", "acquire"), 1)


@instruction(types.none)
def _yield_processor(builder: Any) -> None:
    signature = ir.FunctionType(ir.IntType(32), [])
    builder.call(cgutils.get_or_insert_function(builder.module, signature, _YIELD), [])


class Team(Struct):
    """A leader, which is thread 0 and calls `run`, and `size - 1` helpers."""

    size: int
    signals: Ints
    task: Task

    def __init__(self, size: int) -> None:
        self.size = size
        self.signals = np.zeros(32, np.int64)

    def cancel(self) -> None:
        """Make the leader raise `CancelledError` before its next task. Any thread may call this."""
        self.signals[_CANCELLED] = 1

    @contextlib.contextmanager
    def assembled(self) -> Iterator[None]:
        """Keep the helpers awake. Outside this context the leader works alone."""
        self.signals[_DISMISSED] = 0
        helpers = [pool().submit(self._help, thread) for thread in range(1, self.size)]
        try:
            yield
        finally:
            self.signals[_DISMISSED] = 1
            for helper in helpers:
                helper.result()

    def _help(self, thread: int) -> None:
        try:
            self.serve(thread, _DISMISSED, 1)
        except CancelledError:
            pass
        except BaseException:
            self.cancel()
            raise

    @kernel
    def run(self, task: Task, n_tasks: int) -> None:
        """Call `task(index, thread)` for each index below `n_tasks`, in any order."""
        if self.size == 1 or n_tasks == 1:
            for index in range(n_tasks):
                if _read(self.signals, _CANCELLED):
                    raise CancelledError
                task(index, 0)
            return
        self.task = task
        _add(self.signals, _UNFINISHED, n_tasks)
        _add(self.signals, _UNCLAIMED, (n_tasks << 32) - _read(self.signals, _UNCLAIMED))
        self.serve(0, _UNFINISHED, 0)

    @kernel
    def serve(self, thread: int, signal: int, until: int) -> None:
        """Claim and run tasks until `signals[signal] == until`."""
        signals, idle = self.signals, 0
        while _read(signals, signal) != until:
            if _read(signals, _CANCELLED):
                raise CancelledError
            unclaimed = _read(signals, _UNCLAIMED)
            first, stop = unclaimed & 0xFFFFFFFF, unclaimed >> 32
            index, rest = (stop - 1, unclaimed - 2**32) if thread & 1 else (first, unclaimed + 1)
            if first < stop and _swap_if(signals, _UNCLAIMED, unclaimed, rest):
                self.task(index, thread)
                _add(signals, _UNFINISHED, -1)
                idle = 0
            elif idle < _SPINS_BEFORE_YIELD:
                idle += 1
            else:
                _yield_processor()
