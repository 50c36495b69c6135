"""OpenVINO without its telemetry, and every private name of it that uiscope uses. Nothing else imports it.

`import openvino` loads its model converter, `openvino.tools.ovc`, which at once reports the import to an
analytics service and keeps a client id under `~/intel`. No other part of the package uses the telemetry,
and OpenVINO does without the converter if it cannot be imported. uiscope calls the PyTorch front end itself.
"""

import sys
import warnings
from importlib import import_module
from typing import Any

from numpy.typing import NDArray

_CONVERTER = "openvino.tools.ovc"


def _import_without_converter() -> Any:
    if "openvino" in sys.modules:
        return import_module("openvino")
    modules: dict[str, Any] = sys.modules
    modules[_CONVERTER] = None  # Python's way to make an import fail.
    try:
        return import_module("openvino")
    finally:
        del modules[_CONVERTER]


ov = _import_without_converter()
ops = ov.opset13
import_module("openvino.passes")


def convert(module: Any, example: NDArray[Any]) -> Any:
    """The OpenVINO model of a torch `module`, for batches of `example`'s shape and type."""
    import torch
    from openvino.frontend.pytorch.ts_decoder import TorchScriptPythonDecoder

    with warnings.catch_warnings(action="ignore"), torch.no_grad():  # Tracing warns of fixed shapes.
        decoder = TorchScriptPythonDecoder(
            module.eval(), example_input=torch.from_numpy(example), trace_kwargs={"check_trace": False}
        )
    frontend = ov.frontend.FrontEndManager().load_by_framework("pytorch")
    model = frontend.convert(frontend.load(decoder))
    model.get_parameters()[0].set_element_type(ov.Type(example.dtype))
    model.reshape(list(example.shape))
    folding = ov.passes.Manager()
    folding.register_pass(ov.passes.ConstantFolding())
    folding.run_passes(model)
    return model
