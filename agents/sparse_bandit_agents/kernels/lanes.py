"""SIMD vectors for kernels. numba's own vectorised loops spend more on set-up than on a short row.

`Lanes` holds `LANES` floats, and has +, −, × and /, with other `Lanes` or with a float.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol

from llvmlite import binding, ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from sparse_bandit_envs.arrays import Array, Floats

LANES = 8 if "+avx512f" in binding.get_host_cpu_features().flatten() else 4
_VECTOR, _I32 = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)


_Code = Callable[[Any, Any, Any, Any], Any]


class Lanes(Protocol):
    def __add__(self, other: Lanes | float) -> Lanes: ...
    def __sub__(self, other: Lanes | float) -> Lanes: ...
    def __mul__(self, other: Lanes | float) -> Lanes: ...
    def __radd__(self, other: float) -> Lanes: ...
    def __rtruediv__(self, other: float) -> Lanes: ...
    def __rmul__(self, other: float) -> Lanes: ...


def spread(value: float) -> Lanes:
    """`value` in every lane."""
    raise NotImplementedError


def total(lanes: Lanes) -> float:
    raise NotImplementedError


def totals(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> Lanes:
    """The four totals in turn, and again until the lanes are full. It is quicker than four of `total`."""
    raise NotImplementedError


def lane(lanes: Lanes, index: int) -> float:
    raise NotImplementedError


def largest(lanes: Lanes) -> float:
    raise NotImplementedError


def any_positive(lanes: Lanes) -> bool:
    raise NotImplementedError


def larger(a: Lanes, b: Lanes) -> Lanes:
    """Lane by lane. It is b's where either is NaN."""
    raise NotImplementedError


def root(lanes: Lanes) -> Lanes:
    raise NotImplementedError


def load(x: Array, start: int) -> Lanes:
    """x[start:start + LANES], all of which must exist. x may be float32."""
    raise NotImplementedError


def store(x: Floats, start: int, lanes: Lanes) -> None:
    raise NotImplementedError


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_TYPE = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _defines(function: Any, result: Any, *kinds: Any) -> Callable[[_Code], _Code]:
    """Tell numba the function's type, and take the decorated function for its machine code."""

    def typed(*given: Any) -> Any:
        fits = all(
            isinstance(g, k) and getattr(g, "layout", "C") == "C" for g, k in zip(given, kinds, strict=True)
        )
        return result if fits else None

    typers = [
        lambda a: typed(a),
        lambda a, b: typed(a, b),
        lambda a, b, c: typed(a, b, c),
        lambda a, b, c, d: typed(a, b, c, d),
    ]
    type_callable(function)(lambda _: typers[len(kinds) - 1])
    return lower_builtin(function, *kinds)  # type: ignore[no-any-return]


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    blank = ir.VectorType(value.type, LANES)(ir.Undefined)
    return builder.shuffle_vector(
        builder.insert_element(blank, value, _I32(0)), blank, ir.VectorType(_I32, LANES)(None)
    )


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), LANES)
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())


@_defines(spread, _TYPE, types.Float)
def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _spread(builder, arguments[0])


def _call(builder: Any, name: str, result: Any, arguments: list[Any], *flags: str) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, arguments, fastmath=flags)


@_defines(total, types.float64, _LanesType)
def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _call(
        builder, "vector.reduce.fadd", _VECTOR.element, [_VECTOR.element(-0.0), *arguments], "reassoc"
    )


@_defines(totals, _TYPE, *[_LanesType] * 4)
def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    def fold(x: Any, y: Any, step: int) -> Any:
        """Sums of lanes that are `step` apart, taken from x and y by turns."""
        near = [i + (LANES - step if i & step else 0) for i in range(LANES)]
        parts = (ir.VectorType(_I32, LANES)([i + offset for i in near]) for offset in (0, step))
        return builder.fadd(*(builder.shuffle_vector(x, y, part) for part in parts))

    a, b, c, d = arguments
    sums = fold(fold(a, b, 1), fold(c, d, 1), 2)
    return sums if LANES == 4 else fold(sums, sums, 4)


@_defines(lane, types.float64, _LanesType, types.Integer)
def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_element(*arguments)


@_defines(largest, types.float64, _LanesType)
def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _call(builder, "vector.reduce.fmax", _VECTOR.element, list(arguments), "nnan")


@_defines(any_positive, types.boolean, _LanesType)
def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    mask = builder.bitcast(builder.fcmp_ordered(">", arguments[0], _VECTOR(None)), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", mask, mask.type(0))


@_defines(larger, _TYPE, _LanesType, _LanesType)
def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)


@_defines(root, _TYPE, _LanesType)
def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _call(builder, "sqrt", _VECTOR, list(arguments))


@_defines(load, _TYPE, types.Array, types.Integer)
def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes = builder.load(_address(context, builder, signature, arguments), align=4)
    return lanes if lanes.type == _VECTOR else builder.fpext(lanes, _VECTOR)


@_defines(store, types.none, types.Array, types.Integer, _LanesType)
def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)
    return context.get_dummy_value()


def _arithmetic(instruction: str, *functions: Any) -> None:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*(_spread(builder, a) for a in arguments), flags=["contract"])

    for function in functions:
        for kinds in [(_LanesType, _LanesType), (_LanesType, types.Float), (types.Float, _LanesType)]:
            _defines(function, _TYPE, *kinds)(code)


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub)
_arithmetic("fmul", operator.mul)
_arithmetic("fdiv", operator.truediv)
