"""Object discovery from colour and depth: saliency, proposals and tracked candidates."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from sal_ros.runtime.installation import provide_private_packages

# colcon generates `sal_ros.msg` in another folder; this finds it from a checkout too.
__path__ = pkgutil.extend_path(__path__, __name__)
__version__ = "0.4.0"

provide_private_packages()

if TYPE_CHECKING:
    from sal_ros.config import Config
    from sal_ros.data.frame import Frame
    from sal_ros.discovery import Discovery
    from sal_ros.editing.result_editor import edit
    from sal_ros.errors import InputError
    from sal_ros.exports.writing import export
    from sal_ros.geometry.box import Box
    from sal_ros.geometry.camera import Camera
    from sal_ros.inventory import count, find, name
    from sal_ros.io.results.map_loading import load_map
    from sal_ros.io.results.map_saving import save_map

__all__ = [
    "Box",
    "Camera",
    "Config",
    "Discovery",
    "Frame",
    "InputError",
    "count",
    "edit",
    "export",
    "find",
    "load_map",
    "name",
    "save_map",
]

# Exports are lazy, so that `sal_ros.msg` imports where Numba is absent.
_HOMES = {
    "Box": "geometry.box",
    "Camera": "geometry.camera",
    "Config": "config",
    "Discovery": "discovery",
    "Frame": "data.frame",
    "InputError": "errors",
    "count": "inventory",
    "edit": "editing.result_editor",
    "export": "exports.writing",
    "find": "inventory",
    "load_map": "io.results.map_loading",
    "name": "inventory",
    "save_map": "io.results.map_saving",
}


def __getattr__(name: str) -> Any:
    """Import a name of the public API on first use."""
    if name not in _HOMES:
        raise AttributeError(f"module 'sal_ros' has no attribute {name!r}")
    return getattr(importlib.import_module(f"sal_ros.{_HOMES[name]}"), name)
