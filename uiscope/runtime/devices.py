"""Choosing between the CPU and a CUDA device."""

import ctypes
import sys
from typing import Literal

from uiscope.errors import InputError, unknown


def choose_device(device: str | None) -> Literal["cpu", "cuda"]:
    """Check `device`, "cpu" or "cuda". None chooses CUDA if this machine has it."""
    if device not in (None, "cpu", "cuda"):
        raise unknown("device", str(device), ("cpu", "cuda"))
    if device != "cpu" and _has_cuda():
        return "cuda"
    if device == "cuda":
        raise InputError("torch finds no CUDA device on this machine.")
    return "cpu"


def _has_cuda() -> bool:
    # Looking for the driver first spares a machine without one the seconds that importing torch takes.
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
