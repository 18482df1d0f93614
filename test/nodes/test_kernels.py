import subprocess
import sys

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
    discovery = Discovery()
    for frame in frames[:8]:
        result = discovery.process(dataclasses.replace(frame, **change))
        [(each.roi, each.box) for each in result.proposals], result.saliency
    [candidate.box for candidate in discovery.candidates()]
assert ready and loaded() == ready, loaded() - ready
"""


def test_no_kernel_is_left_to_compile_once_a_node_is_active(frame_set):
    """In a process of its own, since other tests have loaded kernels into this one."""
    subprocess.run([sys.executable, "-c", PROGRAM, frame_set], check=True)
