"""Teaches Numba to read a struct's fields and call its methods. `structs` has the layout."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from stumpwise.kernels.buffers import BufferType, make_buffer

_WORD = ir.IntType(64)


class StructType(types.Type):
    """A pointer to an instance of `cls` or of a subclass."""

    def __init__(self, cls: Any) -> None:
        self.cls = cls
        super().__init__(f"{cls.__module__}.{cls.__qualname__}")

    def can_convert_to(self, typingctx: Any, other: Any) -> Any:
        is_base = isinstance(other, StructType) and issubclass(self.cls, other.cls)
        return Conversion.safe if is_base else None


class _MethodType(types.Callable):
    def get_call_signatures(self) -> Any:
        return [], False

    def get_impl_key(self, signature: Any) -> Any:
        return type(self)


class BoundKernelType(_MethodType):
    """A kernel's address together with its struct's."""

    def __init__(self, signature: Any) -> None:
        self.return_type, self.args = signature.return_type, signature.args
        super().__init__(f"kernel{signature}")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        matches = len(args) == len(self.args) and all(map(context.can_convert, args, self.args))
        return self.return_type(*self.args).replace(recvr=self) if matches else None


class _BoundInlineType(_MethodType):
    """An `inline` method, known at compile time, together with its struct's address."""

    def __init__(self, dispatcher: Any, struct: StructType) -> None:
        self.function, self.struct = types.Dispatcher(dispatcher), struct
        super().__init__(f"{struct}.{dispatcher.__name__}")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        found = self.function.get_call_type(context, (self.struct, *map(types.unliteral, args)), {})
        return found.return_type(*found.args[1:]).replace(recvr=self)


@register_model(StructType)
@register_model(_BoundInlineType)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, cgutils.voidptr_t)


@register_model(BoundKernelType)
class _BoundKernelModel(models.StructModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, [("code", types.voidptr), ("struct", types.voidptr)])


@unbox(StructType)
def _unbox(_: Any, instance: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(instance, "_address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(pointer, is_error=c.pyapi.c_api_error())


@unbox(BoundKernelType)
def _unbox_kernel(_: Any, pair: Any, c: Any) -> Any:
    """From a tuple of the two addresses."""
    addresses = [c.pyapi.long_as_voidptr(c.pyapi.tuple_getitem(pair, index)) for index in range(2)]
    return NativeValue(
        cgutils.make_anonymous_struct(c.builder, addresses), is_error=c.pyapi.c_api_error()
    )


@lower_cast(StructType, StructType)
def _to_base(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return value


@infer_getattr
class _Members(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        member = struct.cls._member_type(name)
        is_type = member is None or isinstance(member, types.Type)
        return member if is_type else _BoundInlineType(member, struct)


def _word(builder: Any, struct: Any, position: int, content: Any) -> Any:
    words = builder.bitcast(struct, _WORD.as_pointer())
    return builder.bitcast(builder.gep(words, [_WORD(position)]), content.as_pointer())


def _load_fixed(builder: Any, struct: Any, position: int, content: Any) -> Any:
    """Load a word that no kernel changes, which lets LLVM lift the load out of loops."""
    value = builder.load(_word(builder, struct, position, content))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _load_buffer(context: Any, builder: Any, struct: Any, position: int, buffer: Any) -> Any:
    shape = [_load_fixed(builder, struct, position + 1 + i, _WORD) for i in range(buffer.ndim)]
    data = _load_fixed(builder, struct, position, context.get_data_type(buffer.dtype).as_pointer())
    return make_buffer(context, builder, buffer, data, shape)


@lower_getattr_generic(StructType)
def _get_member(context: Any, builder: Any, struct: Any, value: Any, name: str) -> Any:
    member = struct.cls._member_type(name)
    if name in struct.cls._fields:
        position = struct.cls._fields[name].word
        if isinstance(member, BufferType):
            return _load_buffer(context, builder, value, position, member)
        if isinstance(member, StructType):
            return _load_fixed(builder, value, position, cgutils.voidptr_t)
        pointer = _word(builder, value, position, context.get_data_type(member))
        return context.unpack_value(builder, member, pointer)
    if isinstance(member, BoundKernelType):
        table = _load_fixed(builder, value, 0, cgutils.voidptr_t)
        code = _load_fixed(builder, table, struct.cls._kernels.index(name), cgutils.voidptr_t)
        return cgutils.make_anonymous_struct(builder, [code, value])
    return value


@lower_setattr_generic(StructType)
def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    field = signature.args[0].cls._fields[name]
    value = context.cast(builder, args[1], signature.args[1], field.numba_type)
    pointer = _word(builder, args[0], field.word, context.get_data_type(field.numba_type))
    context.pack_value(builder, field.numba_type, value, pointer)


@lower_builtin(BoundKernelType, BoundKernelType, types.VarArg(types.Any))
def _call_kernel(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    code, struct = cgutils.unpack_tuple(builder, args[0], 2)
    convention, returns = context.call_conv, signature.return_type
    takes = (types.voidptr, *signature.args[1:])
    function = builder.bitcast(code, convention.get_function_type(returns, takes).as_pointer())
    status, result = convention.call_function(
        builder, function, returns, takes, [struct, *args[1:]]
    )
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return imputils.impl_ret_untracked(context, builder, returns, result)


@lower_builtin(_BoundInlineType, _BoundInlineType, types.VarArg(types.Any))
def _call_inline(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    method, *takes = signature.args
    result = method.function.dispatcher.overloads[(method.struct, *takes)]
    context.add_linking_libs([result.library])
    return context.call_internal(builder, result.fndesc, result.signature, args)
