"""Rewriting an OpenVINO graph's linear layers to multiply in int8, with little loss.

Plain int8 ruins a transformer, because a few channels are far larger than the rest. Three steps, each of
which leaves the product `x @ weights.T` unchanged before rounding, take that away:

1. Each channel's size is shared evenly between `x` and `weights`, as in SmoothQuant.
2. Both are turned by a block Hadamard matrix, which spreads an outlier over its block, as in QuaRot.
3. Each token is scaled by its own largest value, so nothing is clipped and no token affects another.

Only the first step looks at sample inputs. All else stays float32: bfloat16 there doubles the error.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uiscope.runtime.openvino_hooks import ops, ov

Floats = NDArray[np.float32]

_LARGEST_BLOCK = 32
_SMALLEST_BLOCK = 16


def linear_layers(model: Any) -> list[list[Any]]:
    """`model`'s layers worth rewriting, grouped by input. Empty if convolutions do much of the work."""
    groups = defaultdict(list)
    work: dict[str, int] = defaultdict(int)
    batch = model.input().shape[0]
    for node in model.get_ordered_ops():
        if node.get_type_name() in ("Convolution", "GroupConvolution"):
            positions = math.prod(node.shape) // node.shape[1]
            work["convolution"] += positions * math.prod(node.input_value(1).shape)
        elif _is_linear(node):
            *leading, width = node.input_value(0).shape
            # A layer that sees one token per input costs little, and its error is not averaged away.
            if math.prod(leading) > batch and width % _SMALLEST_BLOCK == 0:
                groups[node.input_value(0)].append(node)
                work["linear"] += math.prod(node.shape) * width
    return list(groups.values()) if work["linear"] > 4 * work["convolution"] else []


def channel_power(layers: Sequence[Any]) -> Any:
    """A node for the (width,) mean square of each input channel of `layers`, over normalised tokens."""
    x = layers[0].input_value(0)
    tokens = ops.normalize_l2(ops.reshape(x, [-1, x.shape[len(x.shape) - 1]], False), [1], 1e-12, "add")
    return ops.reduce_mean(ops.multiply(tokens, tokens), [0], False).output(0)


def rewrite(layers: Sequence[Any], power: Floats) -> None:
    """Replaces `layers`, which share an input whose `channel_power` is `power`, in their graph."""
    x = layers[0].input_value(0)
    weights = [_weights(layer) for layer in layers]
    weight_power = np.mean([np.einsum("oi,oi->i", matrix, matrix) for matrix in weights], axis=0)
    # Fixed random signs keep a block from lining up with one Hadamard column.
    signs = np.random.default_rng(0).choice([-1, 1], len(power))
    ratio = _floored(power) / (weight_power + 0.01 * weight_power.mean() + 1e-20)
    balance = (signs * ratio**0.25).astype(np.float32)
    hadamard = _hadamard(math.gcd(len(power), _LARGEST_BLOCK))

    blocks = ops.reshape(ops.multiply(x, 1 / balance), [-1, len(hadamard)], False)
    turned = ops.reshape(ops.matmul(blocks, hadamard, False, True), list(x.shape), False)
    highest, lowest = ops.reduce_max(turned, [-1], True), ops.reduce_min(turned, [-1], True)
    largest = ops.maximum(ops.maximum(highest, ops.negative(lowest)), np.float32(1e-20))
    codes = rounded(ops.divide(turned, largest))
    for layer, matrix in zip(layers, weights, strict=True):
        matrix = ((matrix * balance).reshape(-1, len(hadamard)) @ hadamard).reshape(matrix.shape)
        product = ops.matmul(codes, rounded_weights(matrix), False, True)
        layer.output(0).replace(ops.multiply(product, largest).output(0))


def rewrite_to_bf16(layers: Sequence[Any]) -> None:
    """Replaces `layers` with products in bfloat16, for those where int8 is too coarse."""
    x = ops.convert(layers[0].input_value(0), ov.Type.bf16)
    for layer in layers:
        # Scaling back in float32 stops OpenVINO from spreading bfloat16 to the nodes that follow.
        sizes = np.maximum(np.abs(_weights(layer)).max(axis=1), 1e-20)
        weights = ops.convert(np.ascontiguousarray(_weights(layer) / sizes[:, None]), ov.Type.bf16)
        product = ops.convert(ops.matmul(x, weights, False, True), ov.Type.f32)
        layer.output(0).replace(ops.multiply(product, sizes).output(0))


def rounded(x: Any) -> Any:
    """`x`, within [-1, 1], in the form that OpenVINO runs as int8."""
    low, high = ops.constant(np.float32(-128 / 127)), ops.constant(np.float32(1))
    return ops.fake_quantize(x, low, high, low, high, 256)


def rounded_weights(matrix: Floats) -> Any:
    """An (outputs, inputs) weight `matrix` as int8, with one step size for each output."""
    steps = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-20) / 127
    codes = ops.constant(np.rint(matrix / steps).astype(np.int8))
    return ops.multiply(ops.convert(codes, np.float32), steps)


def _is_linear(node: Any) -> bool:
    if node.get_type_name() != "MatMul" or node.get_transpose_a():
        return False
    weights = node.input_value(1)
    return weights.get_node().get_type_name() == "Constant" and len(weights.shape) == 2


def _weights(layer: Any) -> Floats:
    """(outputs, inputs)."""
    stored = layer.input_value(1).get_node().data
    return stored if layer.get_transpose_b() else stored.T


def _floored(power: Floats) -> Floats:
    """`power` with a floor: a channel that is small on the samples may be large on another screen."""
    return power + 0.3 * power.mean() + 1e-20


def _hadamard(size: int) -> Floats:
    """Symmetric and orthogonal, so its own inverse. `size` is a power of two."""
    index = np.arange(size)
    signs = np.where(np.bitwise_count(index[:, None] & index) % 2, -1, 1)
    return signs.astype(np.float32) / np.float32(size**0.5)
