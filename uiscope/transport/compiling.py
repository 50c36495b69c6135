"""Compiling with Numba, and arrays for compiled code. All uses of Numba's private hooks are here."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

Function: TypeAlias = Callable[..., Any]
Scalar = TypeVar("Scalar", bound=np.generic)

_CACHE_LINE = 64
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))

# Compiled code never allocates, so it can do without reference counts.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls. It releases the GIL, and is cached on disk."""
    # Numba's cache watches only the function's own file; the name makes it follow all that it calls too.
    function.__qualname__ += f"_{_SOURCES:08x}"
    return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)


def compiled(function: Function) -> Function:
    """Compiles a function that only kernels call, to be inlined in them."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def cpu_features(context: Any) -> list[str]:
    """The features of the CPU that Numba's `context` compiles for, such as "+avx2"."""
    return context.codegen().magic_tuple()[2].split(",")


def read_only(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """A contiguous read-only view. Numba compiles once per array type, so every input is given this one."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def aligned(length: int, dtype: type[Scalar]) -> NDArray[Scalar]:
    """(`length`,) uninitialised `dtype`, starting on a cache line so that no vector load straddles two."""
    size = length * np.dtype(dtype).itemsize
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype)
