"""Lists the kernels that discovery calls, with their signatures, for compiling ahead of time.

`make kernel-list` writes `kernel_list.json`. An unlisted kernel is compiled at its first call.
"""

import importlib
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from sal_ros.runtime.kernel_cache import numba

KERNEL_LIST = Path(__file__).with_suffix(".json")


def listed_kernels() -> dict[str, list[Any]]:
    """Return each listed kernel's signatures by its dotted name, in the format of `describe`."""
    return json.loads(KERNEL_LIST.read_bytes())


def named(dotted_name: str) -> Any:
    """Import and return the object with this dotted name."""
    module, _, name = dotted_name.rpartition(".")
    return getattr(importlib.import_module(module), name)


def describe(kind: Any) -> Any:
    """Return a description of a Numba type that can be written as JSON."""
    if isinstance(kind, numba.types.Array):
        return {"array": [describe(kind.dtype), kind.ndim, kind.layout, not kind.mutable]}
    if members := [*map(describe, getattr(kind, "types", ()))]:
        own = getattr(kind, "instance_class", None)  # Only a named tuple has a class.
        return {f"{own.__module__}.{own.__name__}": members} if own else members
    return _name_of_record(kind) if isinstance(kind, numba.types.Record) else str(kind)


def type_of(description: Any) -> Any:
    """Return the Numba type for a description that `describe` made."""
    match description:
        case {"array": [element, dimensions, layout, is_read_only]}:
            return numba.types.Array(type_of(element), dimensions, layout, is_read_only)
        case dict():
            ((name, members),) = description.items()
            return numba.types.BaseTuple.from_types([*map(type_of, members)], named(name))
        case list():
            return numba.types.BaseTuple.from_types([*map(type_of, description)])
    return numba.from_dtype(named(description) if "." in description else np.dtype(description))


def _name_of_record(kind: Any) -> str:
    return min(
        f"{module}.{name}"
        for module in sys.modules
        if module.startswith("sal_ros.")
        for name, value in vars(sys.modules[module]).items()
        if isinstance(value, np.dtype) and value.names and numba.from_dtype(value) == kind
    )
