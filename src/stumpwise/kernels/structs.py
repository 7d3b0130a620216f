"""Classes whose fields and methods are shared by Python and compiled code.

A `Struct` is Numba's jitclass with three differences: its methods are cached on disk, they can be
overridden, and each is compiled on its own and called through a table. So the boosting loop is
compiled once, whichever algorithm and holder of rows it meets, and a fit compiles only the classes
that it uses.

    class Counter(Struct):
        counts: Ints                          # annotated names are the fields

        @kernel
        def add(self, bin: int) -> None:      # annotations are the signature
            self.counts[bin] += 1

A field is an int, float, bool, array (see `buffers`), struct, list of structs, or `Task`. Kernels
may assign to numbers and tasks; the other fields are set from Python, while no kernel runs.

In memory a struct is a row of 64-bit words: the address of its class's method table, then its
fields in order, base class first. An array takes one word for its address and one per axis.
"""

import functools
import hashlib
import inspect
import threading
import typing
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, ClassVar, NamedTuple, cast

import numba
import numpy as np
from numba import types
from numba.core.dispatcher import Dispatcher

from stumpwise.kernels.buffers import BufferType
from stumpwise.kernels.compiler import Function, compile_kernel
from stumpwise.kernels.struct_types import BoundKernelType, StructType

Task = Callable[[int, int], None]
"""A struct's kernel taken as a value: `task(index, thread)`."""

_NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean}
_TABLES_LOCK = threading.Lock()
_origin: Callable[[Any], Any] = typing.get_origin


def _numba_type(annotation: Any) -> Any:
    if annotation is None:
        return types.none
    if annotation == Task:
        return BoundKernelType(types.none(types.int64, types.int64))
    if _origin(annotation) is typing.Annotated:
        dtype, ndim = annotation.__metadata__
        return BufferType(numba.from_dtype(dtype), ndim)
    if _origin(annotation) is list:
        return BufferType(_numba_type(*typing.get_args(annotation)), 1)
    return _NUMBERS.get(annotation) or StructType(annotation)


def _check_array(name: str, annotation: Any, array: Any) -> None:
    dtype, ndim = annotation.__metadata__
    if array.dtype != dtype or array.ndim != ndim or not array.flags.c_contiguous:
        raise TypeError(f"{name} must be a C-contiguous {ndim}-d array of {dtype.__name__}")


def _enter(bound: Any, arguments: Any) -> Any:
    return bound(*arguments)


@functools.cache
def _entry_for(signature: Any) -> Any:
    """The way in from Python. Few kernels need one, so it is not compiled into each."""
    # A name of its own gives it a cache file of its own, which no other process is writing.
    enter = FunctionType(_enter.__code__, globals())
    enter.__qualname__ = f"enter_{hashlib.sha256(str(signature).encode()).hexdigest()[:16]}"
    takes = BoundKernelType(signature), types.BaseTuple.from_types(signature.args)
    return compile_kernel(enter, signature.return_type(*takes))


class _Kernel:
    """A struct's method, compiled on first use."""

    def __init__(self, source: Any, per_class: bool = False) -> None:
        self.source = source
        self.per_class = per_class
        self.parameters = inspect.get_annotations(source)
        self.returns = self.parameters.pop("return")
        self.arrays = [
            (position, name, annotation)
            for position, (name, annotation) in enumerate(self.parameters.items())
            if _origin(annotation) is typing.Annotated
        ]

    def __set_name__(self, owner: type, name: str) -> None:
        self.owner = owner

    def __reduce__(self) -> Any:
        return getattr, (self.owner, self.source.__name__)

    def __get__(self, instance: Any, owner: type) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, instance: "Struct", *args: Any) -> Any:
        for position, name, annotation in self.arrays:
            _check_array(name, annotation, args[position])
        return self._entry((self.address, instance._address), args)

    @functools.cached_property
    def signature(self) -> Any:
        """The signature without `self`."""
        return _numba_type(self.returns)(*map(_numba_type, self.parameters.values()))

    @functools.cached_property
    def compiled(self) -> Any:
        signature = self.signature.return_type(StructType(self.owner), *self.signature.args)
        return compile_kernel(self.source, signature, for_python=False)

    @functools.cached_property
    def address(self) -> int:
        return self.compiled.library.get_pointer_to_function(self.compiled.fndesc.llvm_func_name)  # type: ignore[no-any-return]

    @functools.cached_property
    def _entry(self) -> Any:
        return _entry_for(self.signature).entry_point

    def copy_for(self, owner: type) -> "_Kernel":
        source = FunctionType(self.source.__code__, self.source.__globals__)
        source.__annotations__ = inspect.get_annotations(self.source)
        source.__qualname__ = f"{owner.__name__}.{source.__name__}"
        copy = _Kernel(source, per_class=True)
        copy.owner = owner
        return copy


def kernel(method: Function) -> Function:
    """Mark a struct's method as compiled. Subclasses may override it."""
    return cast(Function, _Kernel(method))


def kernel_per_class(method: Function) -> Function:
    """Like `kernel`, but compiled anew for each subclass, with that class's `inline` methods."""
    return cast(Function, _Kernel(method, per_class=True))


class Field(NamedTuple):
    """Where a field sits among a struct's words, and what it holds."""

    word: int
    annotation: Any
    numba_type: Any


class Struct:
    """Base class; see the module's docstring."""

    _fields: ClassVar[dict[str, Field]] = {}
    _kernels: ClassVar[tuple[str, ...]] = ()
    _n_words: ClassVar[int] = 1
    if typing.TYPE_CHECKING:
        _address: int

    def __init_subclass__(cls) -> None:
        cls._fields = dict(cls._fields)
        for name, annotation in inspect.get_annotations(cls).items():
            if _origin(annotation) is not ClassVar:
                field = cls._fields[name] = Field(cls._n_words, annotation, _numba_type(annotation))
                cls._n_words += 2 if annotation == Task else 1 + getattr(field[2], "ndim", 0)
        for name in cls._kernels:
            inherited = getattr(cls, name)
            if name not in vars(cls) and getattr(inherited, "per_class", False):
                setattr(cls, name, inherited.copy_for(cls))
        declared = [name for name, member in vars(cls).items() if isinstance(member, _Kernel)]
        cls._kernels = tuple(dict.fromkeys([*cls._kernels, *declared]))

    def __new__(cls, *args: Any, **kwargs: Any) -> typing.Self:
        self = super().__new__(cls)
        words = np.zeros(cls._n_words, np.int64)
        with _TABLES_LOCK:  # A table made twice would be freed while a struct points to it.
            words[0] = _method_table(cast(Any, cls))[1]
        vars(self).update(_words=words, _floats=words.view(np.float64), _address=words.ctypes.data)
        return self

    @classmethod
    def _member_type(cls, name: str) -> Any:
        """What `struct.name` is to compiled code: a Numba type, an inline method, or None."""
        if name in cls._fields:
            return cls._fields[name].numba_type
        member = getattr(cls, name, None)
        if isinstance(member, _Kernel):
            return BoundKernelType(member.signature)
        return member if isinstance(member, Dispatcher) else None

    if not typing.TYPE_CHECKING:

        def __setattr__(self, name: str, value: Any) -> None:
            field = self._fields.get(name)
            if field is None or field.annotation not in _NUMBERS:
                vars(self)[name] = value  # Also keeps alive what the words point to.
            if field is not None:
                self._write(name, field, value)

        def __getattr__(self, name: str) -> Any:
            field = self._fields.get(name)
            if field is None or field.annotation not in _NUMBERS:
                raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
            words = self._floats if field.annotation is float else self._words
            return field.annotation(words[field.word])

        def _write(self, name: str, field: Field, value: Any) -> None:
            word = field.word
            if field.annotation in _NUMBERS:
                (self._floats if field.annotation is float else self._words)[word] = value
            elif isinstance(value, Struct):
                self._words[word] = value._address
            else:
                if isinstance(value, list):
                    value = np.array([item._address for item in value], np.int64)
                    vars(self)[f"_{name}_addresses"] = value
                else:
                    _check_array(name, field.annotation, value)
                self._words[word : word + 1 + value.ndim] = (value.ctypes.data, *value.shape)


@functools.cache
def _method_table(cls: type[Struct]) -> tuple[Any, int]:
    """The addresses of a class's kernels, and that table's own address."""
    table = np.zeros(len(cls._kernels), np.int64)
    for position, name in enumerate(cls._kernels):
        member = getattr(cls, name)
        if isinstance(member, _Kernel):
            table[position] = member.address
    return table, table.ctypes.data


def is_compiled(struct: Struct) -> bool:
    """Whether kernels may call `struct`: they may not if plain Python overrides one of its own."""
    return bool(_method_table(cast(Any, type(struct)))[0].all())


def in_python(method: Function) -> Function:
    """A class's kernel as a plain method, for a subclass whose collaborators are plain Python."""
    return cast(Function, cast(Any, method).source)


def interpreted(method: Function) -> Function:
    """The same kernel of the same struct, run by Python, so that it can call plain Python."""
    bound = cast(Any, method)
    return cast(Function, MethodType(bound.__func__.source, bound.__self__))
