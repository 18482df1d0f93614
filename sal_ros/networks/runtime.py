"""Runs a graph in ONNX Runtime, on a GPU if the installed build has a provider for one."""

import functools
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from sal_ros.errors import InputError

GPU_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "ROCMExecutionProvider")
CPU_PROVIDER = "CPUExecutionProvider"
NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"
FATAL_ONLY = 4  # Errors reach us as exceptions, so the runtime need not print them too.


class Session:
    """A loaded network. Call it with its inputs by name, from any thread, to get its outputs.

    `weights` are further inputs, which are the same in every call.
    """

    def __init__(
        self,
        model: bytes,
        weights: Mapping[str, np.ndarray],
        threads: int,
        may_use_gpu: bool = True,
    ) -> None:
        options = _onnxruntime().SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, FATAL_ONLY
        # Threads that spin would take the processor from the frames.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        providers = [*(gpu_providers() if may_use_gpu else ()), CPU_PROVIDER]
        self._session = _onnxruntime().InferenceSession(model, options, providers)
        self._weights = weights

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        """Run the network. Raise InputError if an output is not finite."""
        outputs = self._session.run(None, {**self._weights, **inputs})
        if not all(np.isfinite(each).all() for each in outputs):
            raise InputError(
                "A network's output is not finite, so its weights are damaged. "
                "Fetch them anew with 'sal-ros download'."
            )
        return outputs


def gpu_providers() -> list[str]:
    """Return the GPU providers that the installed ONNX Runtime has, the preferred one first."""
    return [each for each in GPU_PROVIDERS if each in _onnxruntime().get_available_providers()]


@functools.cache
def _onnxruntime() -> Any:
    """Import ONNX Runtime without its telemetry, and leave the environment as it was.

    Its recent builds report to Microsoft, unless a variable forbids that while they are imported.
    """
    is_chosen = NO_TELEMETRY in os.environ
    os.environ.setdefault(NO_TELEMETRY, "1")
    try:
        import onnxruntime
    finally:
        if not is_chosen:
            os.environ.pop(NO_TELEMETRY, None)
    return onnxruntime
