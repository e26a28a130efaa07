"""A 64-byte vector of floats for Numba kernels, with ordinary operators.

LLVM splits it into whatever registers the machine has, so no instruction set is assumed. Numbers
beside a vector are spread over its elements, and a comparison gives a mask for `where`.
"""

import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector: TypeAlias = Any
BYTES = 64
SINGLES = BYTES // 4
DOUBLES = BYTES // 8


class VectorType(types.Type):
    def __init__(self, element: Any, count: int) -> None:
        self.element, self.count = element, count
        super().__init__(f"Vector({element} x {count})")


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def inlined(function: Callable[..., Any]) -> Any:
    """A helper that melts into the kernels that call it, so that vectors stay in registers."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return numba.njit(forceinline=True, error_model="numpy", **options)(function)


def _vector_among(kinds: Any) -> VectorType | None:
    floats = (k for k in kinds if isinstance(k, VectorType) and k.element != types.boolean)
    return next(floats, None)


def _spread(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    vector = _vector_among(signature.args)
    assert vector
    shape = context.get_value_type(vector)
    first = ir.Constant(ir.VectorType(ir.IntType(32), vector.count), None)

    def spread(value: Any, kind: Any) -> Any:
        if isinstance(kind, VectorType):
            return value
        element = context.cast(builder, value, kind, vector.element)
        single = builder.insert_element(ir.Constant(shape, None), element, ir.IntType(32)(0))
        return builder.shuffle_vector(single, single, first)

    return [spread(value, kind) for value, kind in zip(values, signature.args, strict=True)]


def _define(name: Any, arity: int, build: Any, result: Any = lambda vector: vector) -> Any:
    """Makes the callable `name` emit `build(builder, *vectors)` inside kernels."""

    def typed(*kinds: Any) -> Any:
        vector = _vector_among(kinds)
        return vector and result(vector)

    typers = [lambda a: typed(a), lambda a, b: typed(a, b), lambda a, b, c: typed(a, b, c)]
    type_callable(name)(lambda _: typers[arity - 1])

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return build(builder, *_spread(context, builder, signature, values))

    for position in range(arity):
        kinds = [types.Number] * position + [VectorType] + [types.Any] * (arity - position - 1)
        lower_builtin(name, *kinds)(lower)
    return name


def _operation(arity: int, build: Any, result: Any = lambda vector: vector) -> Any:
    def only_in_kernels(*_: Vector) -> Vector:
        raise TypeError("vector operations exist only inside kernels")

    return _define(only_in_kernels, arity, build, result)


def _llvm(name: str) -> Any:
    def build(builder: Any, *values: Any) -> Any:
        shape = values[0].type
        mangled = f"llvm.{name}.v{shape.count}f{BYTES * 8 // shape.count}"
        kind = ir.FunctionType(shape, [shape] * len(values))
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, mangled), values)

    return build


def _sum(builder: Any, value: Any) -> Any:
    count = value.type.count
    while count > 1:
        count //= 2
        order = ir.VectorType(ir.IntType(32), count)
        low, high = (order(list(range(start, start + count))) for start in (0, count))
        value = builder.fadd(*(builder.shuffle_vector(value, value, half) for half in (low, high)))
    only = builder.extract_element(value, ir.IntType(32)(0))
    return builder.fpext(only, ir.DoubleType())


class _Bits:
    """A vector's elements as integers, and the place of their exponent field."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.width = BYTES * 8 // value.type.count
        self.fraction, self.bias = (23, 127) if self.width == 32 else (52, 1023)
        self.shape = ir.VectorType(ir.IntType(self.width), value.type.count)
        self.value = builder.bitcast(value, self.shape)

    @classmethod
    def of_whole(cls, builder: Any, value: Any) -> "_Bits":
        """Adding 1.5 × 2^fraction leaves a small whole number in the lowest bits."""
        magic = 1.5 * 2.0 ** cls(builder, value).fraction
        return cls(builder, builder.fadd(value, value.type(magic)))


def _two_to_the(builder: Any, whole: Any) -> Any:
    bits = _Bits.of_whole(builder, whole)
    biased = builder.add(bits.value, bits.shape(bits.bias))
    return builder.bitcast(builder.shl(biased, bits.shape(bits.fraction)), whole.type)


def _negate_if_odd(builder: Any, value: Any, whole: Any) -> Any:
    bits = _Bits.of_whole(builder, whole)
    sign = builder.shl(bits.value, bits.shape(bits.width - 1))
    return builder.bitcast(builder.xor(_Bits(builder, value).value, sign), value.type)


def _exponent(builder: Any, positive: Any) -> Any:
    bits = _Bits(builder, positive)
    field = builder.lshr(bits.value, bits.shape(bits.fraction))
    field = builder.trunc(field, ir.VectorType(ir.IntType(32), positive.type.count))
    return builder.fsub(builder.sitofp(field, positive.type), positive.type(float(bits.bias)))


for _names, _method in [
    ((operator.add, operator.iadd), ir.IRBuilder.fadd),
    ((operator.sub, operator.isub), ir.IRBuilder.fsub),
    ((operator.mul, operator.imul), ir.IRBuilder.fmul),
    ((operator.truediv,), ir.IRBuilder.fdiv),
]:
    for _name in _names:
        _define(_name, 2, _method)
for _name, _symbol in [(operator.lt, "<"), (operator.gt, ">"), (operator.eq, "==")]:
    _define(
        _name,
        2,
        lambda builder, a, b, symbol=_symbol: builder.fcmp_ordered(symbol, a, b),
        lambda vector: VectorType(types.boolean, vector.count),
    )
_define(abs, 1, _llvm("fabs"))

where = _operation(3, ir.IRBuilder.select)
multiply_add = _operation(3, _llvm("fmuladd"))
sqrt = _operation(1, _llvm("sqrt"))
nearest = _operation(1, _llvm("rint"))
like = _operation(2, lambda _, vector, number: number)
total = _operation(1, _sum, lambda _: types.float64)
is_double = _operation(
    1, lambda _, v: ir.IntType(1)(v.type.count == DOUBLES), lambda _: types.bool_
)
two_to_the = _operation(1, _two_to_the)
negate_if_odd = _operation(2, _negate_if_odd)
binary_exponent = _operation(1, _exponent)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    shape = context.get_value_type(_vector_of(signature.args[0]))
    return builder.bitcast(builder.gep(array.data, [values[1]]), shape.as_pointer())


def _vector_of(array: Any) -> VectorType:
    return VectorType(array.dtype, BYTES * 8 // array.dtype.bitwidth)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The vector at a flat offset into a contiguous array, unchecked."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _vector_of(array)(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, _vector_of(array)), build


@intrinsic
def doubles(_: Any, number: Any) -> Any:
    """A vector with the number in every element."""
    vector = VectorType(types.float64, DOUBLES)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(context, builder, vector(number, vector), [values[0], None])[0]

    return vector(number), build


@intrinsic
def polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule on a tuple of coefficients, the constant one first."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        terms = cgutils.unpack_tuple(builder, values[1])
        spread = x(x, *coefficients)
        at, *lower, result = _spread(context, builder, spread, [values[0], *terms])
        for term in reversed(lower):
            result = _llvm("fmuladd")(builder, result, at, term)
        return result

    return x(x, coefficients), build


@intrinsic
def each(typing: Any, function: Any, x: Any) -> Any:
    """A scalar function of each element in turn: simple, but several times slower."""
    scalar = function.get_call_type(typing, (x.element,), {})

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        call, vector = context.get_function(function, scalar), values[1]
        for place in map(ir.IntType(32), range(x.count)):
            result = call(builder, [builder.extract_element(vector, place)])
            result = context.cast(builder, result, scalar.return_type, x.element)
            vector = builder.insert_element(vector, result, place)
        return vector

    return x(function, x), build


@intrinsic
def call_at(_: Any, address: Any, x: Any) -> Any:
    """Calls the C function of one double that lies at an address."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])

    return types.float64(types.int64, types.float64), build


def switch(cases: Mapping[int, Callable[..., Any]]) -> Any:
    """For kernels, `chosen(key, arguments)`: a jump to that case, inlined, on a tuple of arguments.
    An unknown key takes the last case."""
    compiled = {key: inlined(case) for key, case in cases.items()}

    @intrinsic
    def chosen(typing: Any, key: Any, arguments: Any) -> Any:
        functions = {k: types.Dispatcher(case) for k, case in compiled.items()}
        calls = {k: f.get_call_type(typing, tuple(arguments), {}) for k, f in functions.items()}
        [returned] = {call.return_type for call in calls.values()}

        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = cgutils.unpack_tuple(builder, values[1])
            result = cgutils.alloca_once(builder, context.get_value_type(returned))
            *blocks, end = (builder.append_basic_block() for _ in range(len(calls) + 1))
            jump = builder.switch(values[0], blocks[-1])
            for (k, call), block in zip(calls.items(), blocks, strict=True):
                jump.add_case(values[0].type(k), block)
                builder.position_at_end(block)
                builder.store(context.get_function(functions[k], call)(builder, operands), result)
                builder.branch(end)
            builder.position_at_end(end)
            return builder.load(result)

        return returned(types.int64, arguments), build

    return chosen
