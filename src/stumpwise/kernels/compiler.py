"""How Stumpwise calls Numba: one set of options, and a disk cache that cannot go stale."""

import contextlib
import functools
import gc
import hashlib
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.compiler_lock import global_compiler_lock

from stumpwise.kernels.pipeline import KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they go without Numba's reference counts (`_nrt`), whose atomic
# updates would be contended between threads.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": KernelCompiler,
    "_nrt": False,
}
_PACKAGES_WITH_KERNELS = ("kernels", "data", "model", "trees", "boosting", "inspection", "vision")
_MODULE_PREFIXES = tuple(f"stumpwise.{package}." for package in _PACKAGES_WITH_KERNELS)


def inline(function: Function) -> Function:
    """Mark a small function or method that is compiled into the kernels that call it."""
    compile_ = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, compile_(function))


def compile_kernel(function: Callable[..., Any], signature: Any, for_python: bool = True) -> Any:
    """Return Numba's compile result for `function`, from the disk cache if it is there."""
    dispatcher = numba.njit(no_cpython_wrapper=not for_python, **_OPTIONS)(function)
    # Numba raises this when no directory is writable; every run then compiles afresh.
    with contextlib.suppress(RuntimeError):
        if str(function.__module__).startswith(
            _MODULE_PREFIXES
        ):  # No other's changes would be noticed.
            dispatcher._cache = _PackageCache(function)
    with global_compiler_lock, _without_collection():
        dispatcher.compile(signature)
    return dispatcher.overloads[signature.args]


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """Looking for garbage among the compiler's many young objects took a fifth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _PackageCache(caching.FunctionCache):
    """A cache keyed on every kernel source; Numba's own looks only at the function's file."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = caching.IndexDataCacheFile(
            self._cache_path, self._impl.filename_base, _source_digest()
        )

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return str(signature), codegen.magic_tuple(), numba.config.BOUNDSCHECK

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # The base class first loads all of Numba's compiler, which machine code does not need.
        try:
            return self._load_overload(signature, target_context)
        except (pickle.UnpicklingError, EOFError):  # Torn by a crash, so compile it again.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, data: Any) -> None:
        with contextlib.suppress(
            OSError, pickle.UnpicklingError, EOFError
        ):  # A full disk must not fail a fit.
            super().save_overload(signature, data)


@functools.cache
def _source_digest() -> str:
    digest = hashlib.sha256()
    root = Path(__file__).parent.parent
    for package in _PACKAGES_WITH_KERNELS:
        for path in sorted((root / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


class _FirstCompile(event.Listener):
    def __init__(self, notify: Callable[[], None]) -> None:
        self.tell_once = functools.cache(notify)

    def on_start(self, _: Any) -> None:
        self.tell_once()

    def on_end(self, _: Any) -> None:
        pass


def on_first_compile(notify: Callable[[], None]) -> contextlib.AbstractContextManager[Any]:
    """Within this context, call `notify` once if any kernel is missing from the cache."""
    return cast(Any, event.install_listener("numba:compile", _FirstCompile(notify)))  # type: ignore[no-any-return]
