"""Compiling in a precision, and finding this CPU's by trial: its feature flags can promise too much."""

import platform
from dataclasses import dataclass
from typing import Any

import numpy as np

from uiscope.runtime import int8
from uiscope.runtime.openvino_hooks import ops, ov

_ONES = np.ones((64, 64), np.float32)


@dataclass(frozen=True)
class CpuPrecisions:
    """The low precisions in which a CPU multiplies correctly."""

    bf16: bool
    int8: bool

    @classmethod
    def of_this_cpu(cls) -> "CpuPrecisions":
        if platform.machine().lower() not in ("x86_64", "amd64"):
            return cls(bf16=False, int8=False)
        x = ops.parameter(_ONES.shape, np.float32)
        plain = ops.matmul(x, _ONES, False, True)
        rounded = ops.matmul(int8.rounded(x), int8.rounded_weights(_ONES), False, True)
        native_bf16 = "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        # Without VNNI, pairs of int8 products are summed in 16 bits, which these ones overflow.
        return cls(bf16=native_bf16 and _is_right(x, plain, "bf16"), int8=_is_right(x, rounded, "f32"))


def cpu_settings(precision: str, threads: int) -> dict[str, object]:
    """OpenVINO's settings for `precision` ("int8", "bf16" or "f32"), with a stream on each of `threads`."""
    return {
        # An int8 graph states the precision of each of its nodes.
        "INFERENCE_PRECISION_HINT": "dynamic" if precision == "int8" else precision,
        "NUM_STREAMS": threads,
        "INFERENCE_NUM_THREADS": threads,
        # Pinned, the threads of several processes would all land on the first cores.
        "ENABLE_CPU_PINNING": False,
    }


def compile_model(model: Any, precision: str, threads: int) -> Any:
    """The OpenVINO `model`, compiled with the `cpu_settings` for `precision` and `threads`."""
    return ov.Core().compile_model(model, "CPU", cpu_settings(precision, threads))


def _is_right(x: Any, product: Any, precision: str) -> bool:
    try:
        compiled = compile_model(ov.Model([product], [x]), precision, threads=1)
    except RuntimeError:
        return False
    return bool(np.allclose(compiled(_ONES)[0], _ONES @ _ONES, rtol=0.01))
