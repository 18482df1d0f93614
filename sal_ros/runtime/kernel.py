"""Provides the decorators that compile a function with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from sal_ros.runtime.kernel_cache import jit_with_cache

Function = TypeVar("Function", bound=Callable[..., Any])
Number = Any  # a Python or NumPy scalar in a kernel, whose type Numba infers

# These are all fast-math flags except those that assume that NaN and infinity never occur.
_FAST_MATHS = {"nsz", "arcp", "contract", "afn", "reassoc"}
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": _FAST_MATHS,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,  # Nothing calls a kernel from C, and it takes time to compile.
}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, release the GIL in it, and cache the machine code.

    Pass contiguous, writable arrays: any other kind compiles the kernel once more.
    Assigning an array or a tuple to a slice adds two seconds of compiling, so loop instead.
    """
    return cast(Function, jit_with_cache(function, _OPTIONS))


def leaf_kernel(function: Function) -> Function:
    """Compile a function that kernels call in their loops, and that makes no array.

    A `kernel` would count the references to its arrays in each call, which can take longer than
    its work.
    """
    return cast(Function, jit_with_cache(function, _OPTIONS | {"_nrt": False}))
