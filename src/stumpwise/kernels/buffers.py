"""The array types that kernels take, named once by element type and rank.

Inside a kernel they are C-contiguous arrays whose indices never wrap round: Numba's test for a
negative index would otherwise sit in every inner loop and stop it from being vectorised.
"""

import math
import operator
from typing import Annotated, Any

import numpy as np
from numba import types
from numba.extending import lower_builtin, models, register_model
from numpy.typing import NDArray

Floats = Annotated[NDArray[np.float64], np.float64, 1]
Floats2D = Annotated[NDArray[np.float64], np.float64, 2]
Singles = Annotated[NDArray[np.float32], np.float32, 1]
Singles2D = Annotated[NDArray[np.float32], np.float32, 2]
Ints = Annotated[NDArray[np.int64], np.int64, 1]
Ints2D = Annotated[NDArray[np.int64], np.int64, 2]
Ints3D = Annotated[NDArray[np.int64], np.int64, 3]
Indices = Annotated[NDArray[np.int32], np.int32, 1]
Indices2D = Annotated[NDArray[np.int32], np.int32, 2]
Bytes = Annotated[NDArray[np.uint8], np.uint8, 1]
Bytes2D = Annotated[NDArray[np.uint8], np.uint8, 2]
Flags = Annotated[NDArray[np.bool_], np.bool_, 1]

_LEAST_ALIGNED_BYTES = 2048


def aligned(shape: tuple[int, ...], dtype: Any = np.float64, allocate: Any = np.empty) -> Any:
    """An array that starts on a cache line. NumPy's need not, which doubles vector loads."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _LEAST_ALIGNED_BYTES:
        return allocate(shape, dtype)
    memory = allocate(size + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % 64)


class BufferType(types.Array):
    """Numba's type for the aliases above."""

    def __init__(self, dtype: Any, ndim: int) -> None:
        super().__init__(dtype, ndim, "C", name=f"buffer({dtype}, {ndim}d)")

    def copy(
        self, dtype: Any = None, ndim: Any = None, layout: Any = None, readonly: Any = None
    ) -> Any:
        view = super().copy(dtype, ndim, layout, readonly)
        return BufferType(view.dtype, view.ndim) if view.layout == "C" else view


register_model(BufferType)(models.ArrayModel)


def _index_unsigned(operation: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        buffer, index, *value = signature.args
        unsigned = types.uintp
        if isinstance(index, types.BaseTuple):
            unsigned = types.UniTuple(types.uintp, len(index))
        plain = signature.return_type(types.Array(buffer.dtype, buffer.ndim, "C"), unsigned, *value)
        cast = context.cast(builder, args[1], index, unsigned)
        return context.get_function(operation, plain)(builder, [args[0], cast, *args[2:]])

    return lower


for _index in (types.Integer, types.BaseTuple):
    lower_builtin(operator.getitem, BufferType, _index)(_index_unsigned(operator.getitem))
    lower_builtin(operator.setitem, BufferType, _index, types.Any)(
        _index_unsigned(operator.setitem)
    )
