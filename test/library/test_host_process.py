"""The library leaves the program that uses it as it was."""

import platform
import subprocess
import sys

import pytest

# Prints whether glibc still maps a large block afresh, as it does until told to keep such blocks.
PROGRAM = """
import ctypes, sys, warnings
from sal_ros.libraries import configure_libraries
if sys.argv[1] == "entry point":
    configure_libraries()
import cv2, numba, PIL.Image, scipy.optimize, scipy.sparse, scipy.spatial, scipy.special

before = list(warnings.filters)
import sal_ros.io.sources
sal_ros.Discovery()
assert list(warnings.filters) == before

class Usage(ctypes.Structure):
    _fields_ = [(f"field_{number}", ctypes.c_int) for number in range(10)]

libc = ctypes.CDLL(None)
libc.mallinfo.restype = Usage
mapped = libc.mallinfo().field_3
block = bytes(15 * 2**20)
print(libc.mallinfo().field_3 > mapped)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="asks glibc's allocator")
@pytest.mark.parametrize(("use", "is_untouched"), [("library", True), ("entry point", False)])
def test_only_an_entry_point_changes_the_allocator_or_the_warning_filters(use, is_untouched):
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM, use], text=True)
    assert printed.strip() == str(is_untouched)
