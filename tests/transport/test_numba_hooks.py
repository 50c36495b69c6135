"""If one of these fails after an upgrade of Numba, a private hook in transport/compiling.py has changed."""

from pathlib import Path

import llvmlite.binding
import numba
import numpy as np
import pytest
from numba.core.registry import cpu_target

from uiscope.transport import codes, compiling


def test_the_nrt_option_still_turns_reference_counting_off():
    with pytest.raises(numba.NumbaError, match="NRT required but not enabled"):
        compiling.compiled(lambda: np.empty(1)).compile(())


def test_the_options_still_leave_out_wrappers():
    helper = compiling.compiled(lambda number: number + 1)
    helper.compile((numba.int64,))
    code = helper.inspect_llvm((numba.int64,))
    assert "cpython" not in code and "cfunc" not in code


def test_a_kernels_cache_is_still_named_after_its_qualified_name():
    codes.encode(np.eye(2, dtype=np.float32), np.zeros(2, np.float32))
    folder = Path(codes._encode.stats.cache_path)
    assert list(folder.glob(f"*_encode_{compiling._SOURCES:08x}*.nbi")), "an edit would leave stale code"


def test_the_codegen_still_tells_the_cpus_features():
    host = llvmlite.binding.get_host_cpu_features().flatten().split(",")
    assert set(compiling.cpu_features(cpu_target.target_context)) == set(host)
