"""Writes `kernel_list.json`.

Run it with a full kernel cache. Otherwise it also lists kernels that only other kernels call.
"""

import json
import sys
from typing import Any

from sal_ros.nodes.kernels import load_default_kernels
from sal_ros.runtime.kernel_list import KERNEL_LIST, describe


def loaded_kernels() -> dict[str, list[Any]]:
    """Load the default kernels, and return the argument types of each by its qualified name."""
    load_default_kernels()
    modules = [
        module for name, module in sorted(sys.modules.items()) if name.startswith("sal_ros.")
    ]
    return {
        f"{module.__name__}.{name}": [[*map(describe, each)] for each in kernel.signatures]
        for module in modules
        for name, kernel in vars(module).items()
        if getattr(kernel, "signatures", None) and kernel.__module__ == module.__name__
    }


if __name__ == "__main__":
    lines = (f'"{name}": {json.dumps(each)}' for name, each in loaded_kernels().items())
    KERNEL_LIST.write_text("{\n" + ",\n".join(lines) + "\n}\n")
