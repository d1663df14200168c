"""Run a network's large matrix products in 8-bit integers, with no calibration data.

Each row of the input is scaled by its own largest value, so an unusual frame is never clipped.
"""

import math

import numpy as np
import openvino
from openvino import opset13 as ops

_LEAST_WEIGHTS = 2**20  # A smaller product gains too little to pay for the scaling.
# Without VNNI, pairs of products are summed in 16 bits. Weights of 7 bits cannot overflow that.
_LARGEST_WEIGHT = 63


def quantise(model: openvino.Model) -> None:
    for node in model.get_ordered_ops():
        if node.get_type_name() != "MatMul" or node.get_attributes()["transpose_a"]:
            continue
        rows, constant = node.input_value(0), node.input_value(1).get_node()
        if constant.get_type_name() == "Constant" and math.prod(constant.shape) >= _LEAST_WEIGHTS:
            weights = constant.data.reshape(constant.data.shape[-2:])
            product = _product(rows, weights if node.get_attributes()["transpose_b"] else weights.T)
            node.output(0).replace(ops.reshape(product, list(node.shape), special_zero=False).output(0))


def _product(rows: openvino.Output, weights: np.ndarray) -> openvino.Node:
    """(..., I) by (O, I) to (1, 1, rows, O), as a convolution: OpenVINO's int8 MatMul gains nothing on AVX2."""
    weights = weights[..., None, None]
    step = np.maximum(np.abs(weights).max(1, keepdims=True) / _LARGEST_WEIGHT, 1e-20, dtype=np.float32)
    kernel = ops.multiply(ops.convert(ops.constant(np.rint(weights / step).astype(np.int8)), "f32"), step)
    flat = ops.reshape(rows, [1, 1, -1, weights.shape[1]], special_zero=False)
    scale = ops.maximum(ops.reduce_max(ops.abs(flat), [3], keep_dims=True), np.float32(1e-20))
    low, high = np.float32(-128 / 127), np.float32(1)
    levels = ops.fake_quantize(ops.divide(flat, scale), low, high, low, high, 256)
    # In this order, OpenVINO folds both transposes into the convolution's memory layout.
    summed = ops.convolution(ops.transpose(levels, [0, 3, 1, 2]), kernel, [1, 1], [0, 0], [0, 0], [1, 1])
    rescaled = ops.multiply(summed, ops.reshape(scale, [1, 1, 1, -1], special_zero=False))
    return ops.transpose(rescaled, [0, 2, 3, 1])
