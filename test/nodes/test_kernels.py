import subprocess
import sys
from pathlib import Path

PROGRAM = """
import dataclasses, gc, pathlib, sys
from numba.core.dispatcher import Dispatcher
from sal_ros import Config, Discovery
from sal_ros.io.sources import open_source
from sal_ros.nodes.kernels import load_kernels

def loaded():
    kernels = [each for each in gc.get_objects() if issubclass(type(each), Dispatcher)]
    return {(each.__name__, str(types)) for each in kernels for types in each.signatures}

load_kernels(Config())
ready, frames = loaded(), list(open_source(pathlib.Path(sys.argv[1])).frames())
for change in [{}, {"depth": None}, {"ignore": frames[0].color[..., 0] > 200}]:
    discovery = Discovery(Config(fps=15))
    for frame in frames[:12]:
        result = discovery.process(dataclasses.replace(frame, stamp_ns=None, **change))
        [(each.roi, each.box) for each in result.proposals], result.saliency
    [candidate.box for candidate in discovery.candidates()]
assert ready and loaded() == ready, loaded() - ready
"""

LISTED = """
from cmake.list_kernels import loaded_kernels
from sal_ros.runtime.kernel_list import listed_kernels, named, type_of
loaded, listed = loaded_kernels(), listed_kernels()
assert loaded.keys() == listed.keys(), f"Run make kernel-list for {loaded.keys() ^ listed.keys()}"
for name, signatures in listed.items():
    assert {tuple(map(type_of, each)) for each in signatures} == {*named(name).signatures}, name
"""


def test_the_list_of_kernels_is_up_to_date():
    """The first process fills the cache, so that the second loads only those that Python calls."""
    root = Path(__file__).parents[2]
    for program in (LISTED.partition("assert")[0], LISTED):
        subprocess.run([sys.executable, "-c", program], check=True, cwd=root)


def test_no_kernel_is_left_to_compile_once_a_node_is_active(frame_set):
    """In a process of its own, since other tests have loaded kernels into this one."""
    subprocess.run([sys.executable, "-c", PROGRAM, frame_set], check=True)
