"""The array types that kernels take, named once by element type and rank.

Inside a kernel they are C-contiguous arrays whose indices never wrap round: Numba's test for a
negative index would otherwise sit in every inner loop and stop it from being vectorised.
"""

import functools
import math
import operator
from typing import Annotated, Any

import numpy as np
from numba import types
from numba.core import cgutils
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


def _located(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, list[Any]]:
    """The address that some whole indices lead to, and the shape of the axes that are left.

    Numba's general indexing emits several times as much code, which is slow to compile.
    """
    buffer, kind = signature.args[:2]
    is_tuple, position = (
        isinstance(kind, types.BaseTuple),
        context.data_model_manager[buffer].get_field_position,
    )
    indices = (
        zip(cgutils.unpack_tuple(builder, args[1]), kind, strict=True)
        if is_tuple
        else [(args[1], kind)]
    )
    shape = cgutils.unpack_tuple(builder, builder.extract_value(args[0], position("shape")))
    offset, n_indices = None, len(kind) if is_tuple else 1
    for length, (value, own) in zip(shape, indices, strict=False):
        index = context.cast(builder, value, own, types.intp)
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, index, length)
        offset = index if offset is None else builder.add(builder.mul(offset, length), index)
    for length in shape[n_indices:]:
        offset = builder.mul(offset, length)
    return builder.gep(builder.extract_value(args[0], position("data")), [offset]), shape[
        n_indices:
    ]


def make_buffer(context: Any, builder: Any, buffer: BufferType, data: Any, shape: list[Any]) -> Any:
    strides = [context.get_constant(types.intp, context.get_abi_sizeof(data.type.pointee))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    fields = {"data": data, "itemsize": strides[-1], "nitems": functools.reduce(builder.mul, shape)}
    fields |= {
        "shape": cgutils.pack_array(builder, shape),
        "strides": cgutils.pack_array(builder, strides),
    }
    model = context.data_model_manager[buffer]
    value = model.get_value_type()(None)
    for name, field in fields.items():
        value = builder.insert_value(value, field, model.get_field_position(name))
    return value


@lower_builtin(operator.getitem, BufferType, types.Integer)
@lower_builtin(operator.getitem, BufferType, types.BaseTuple)
def _get_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    address, shape = _located(context, builder, signature, args)
    if shape:
        return make_buffer(context, builder, signature.return_type, address, shape)
    return context.unpack_value(builder, signature.args[0].dtype, address)


@lower_builtin(operator.setitem, BufferType, types.Integer, types.Any)
@lower_builtin(operator.setitem, BufferType, types.BaseTuple, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, args: Any) -> None:
    (address, shape), dtype = _located(context, builder, signature, args), signature.args[0].dtype
    assert not shape, "Kernels assign one item at a time."
    context.pack_value(
        builder, dtype, context.cast(builder, args[2], signature.args[2], dtype), address
    )
