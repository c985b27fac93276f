"""Causal convolution for scoring with AVX-512, with consecutive steps as the vectors' lanes.

PyTorch makes channels the lanes, and 25 of them fill only 78% of two vectors. numba's own
vectoriser cannot keep a block of sums in registers, so the vectors here are explicit.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from raywd.arrays import Floats
from raywd.dsp.compiling import kernel

# Five outputs of 64 steps each fill 20 of the 32 registers.
_OUTPUTS_AT_ONCE = 5
_LANES = 64
# Steps whose inputs are copied together, into a tile that stays in cache.
_TILE = 4 * _LANES


class DirectConv:
    """Maps (batch, channels, steps) to (batch, outputs, ceil(steps / stride))."""

    def __init__(self, weight: Floats, bias: Floats, stride: int) -> None:
        self._outputs, self._channels, taps = weight.shape
        spare = -self._outputs % _OUTPUTS_AT_ONCE
        terms = np.pad(weight.reshape(self._outputs, -1), ((0, spare), (0, 0)))
        self._weights = terms.reshape(-1, _OUTPUTS_AT_ONCE, terms.shape[1]).swapaxes(1, 2).copy()
        self._biases = np.pad(bias, (0, spare)).reshape(-1, _OUTPUTS_AT_ONCE)
        self._stride, self._history = stride, (taps - 1) // stride
        # A tile has a row for each phase of each channel, so that a tap's inputs lie side by side.
        back, phase = np.divmod(np.arange(taps)[::-1], stride)
        rows = np.arange(self._channels)[:, None] * stride + phase
        self._places = (rows * (self._history + _TILE) + self._history - back).ravel()

    def __call__(self, inputs: Floats) -> Floats:
        batch, channels, steps = inputs.shape
        if channels != self._channels:  # The kernel checks no bounds.
            raise ValueError(f"{channels} channels, for a convolution of {self._channels}")
        n_outputs = -(-steps // self._stride)
        sums = np.empty((batch, self._biases.size, n_outputs + -n_outputs % _LANES), np.float32)
        for own, own_sums in zip(np.ascontiguousarray(inputs), sums, strict=True):
            _convolve(
                own,
                self._stride,
                self._history,
                self._places,
                self._weights,
                self._biases,
                own_sums,
            )
        return sums[:, : self._outputs, :n_outputs]


@kernel()
def _convolve(
    inputs: Floats,
    stride: int,
    history: int,
    places: np.ndarray,
    weights: Floats,
    biases: Floats,
    sums: Floats,
) -> None:
    channels, steps = inputs.shape
    width = history + _TILE
    # Zeros stand for what came before the start. What is stale feeds only steps past the end.
    tile = np.zeros(channels * stride * width, np.float32)
    for first in range(0, sums.shape[1], _TILE):
        for row in range(channels * stride):
            start = (first - history) * stride + (steps - 1) % stride - row % stride
            skipped, stop = max(0, -(start // stride)), min(width, -((start - steps) // stride))
            source = inputs[row // stride, start + skipped * stride :]
            target = tile[row * width + skipped :]
            for step in range(stop - skipped):
                target[step] = source[np.uint64(step * stride)]
        for at in range(first, min(first + _TILE, sums.shape[1]), _LANES):
            for group in range(len(weights)):
                bias = biases[group]
                a, b, c = _spread(bias[0]), _spread(bias[1]), _spread(bias[2])
                d, e = _spread(bias[3]), _spread(bias[4])
                for term in range(len(places)):
                    values, weight = _load(tile, places[term] + at - first), weights[group, term]
                    a = _add_product(a, values, _spread(weight[0]))
                    b = _add_product(b, values, _spread(weight[1]))
                    c = _add_product(c, values, _spread(weight[2]))
                    d = _add_product(d, values, _spread(weight[3]))
                    e = _add_product(e, values, _spread(weight[4]))
                for number, total in enumerate((a, b, c, d, e)):
                    _store(sums[group * _OUTPUTS_AT_ONCE + number], at, total)


class _Vector(types.Type):
    pass


_VECTOR = _Vector("raywd_vector")
_LLVM_VECTOR = ir.VectorType(ir.FloatType(), _LANES)
_ROW = types.float32[::1]
# numba's stubs have callers pass the typing context too.
_intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic


@extending.register_model(_Vector)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Vector) -> None:
        super().__init__(manager, numba_type, _LLVM_VECTOR)


def _address(context: Any, builder: Any, row: Any, start: Any) -> Any:
    data = context.make_array(_ROW)(context, builder, row).data
    return builder.bitcast(builder.gep(data, [start]), _LLVM_VECTOR.as_pointer())


@_intrinsic
def _load(typing: Any, row: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.load(_address(context, builder, *given), align=4)

    return _VECTOR(_ROW, types.intp), emit


@_intrinsic
def _store(typing: Any, row: Any, start: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        builder.store(given[2], _address(context, builder, *given[:2]), align=4)

    return types.none(_ROW, types.intp, _VECTOR), emit


@_intrinsic
def _spread(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        first = builder.insert_element(_LLVM_VECTOR(None), given[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _LANES)(None))

    return _VECTOR(types.float32), emit


@_intrinsic
def _add_product(typing: Any, total: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        fused = ["contract"]
        return builder.fadd(given[0], builder.fmul(*given[1:], flags=fused), flags=fused)

    return _VECTOR(_VECTOR, _VECTOR, _VECTOR), emit
