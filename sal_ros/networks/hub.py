"""Finding pretrained models: in a folder, in Hugging Face's cache, or by downloading them."""

import contextlib
import importlib.util
import json
import logging
import shlex
from pathlib import Path

from sal_ros.errors import InputError
from sal_ros.runtime.installation import provide_extra_packages
from sal_ros.runtime.missing_packages import how_to_add

PACKAGES = ("torch", "transformers")
KINDS = {"features": "dinov2", "masks": "sam2", "language": "siglip"}  # by their settings
FILES = ["*.json", "*.safetensors"]  # Weights in other formats can hold code.

logger = logging.getLogger(__name__)


def require_extra() -> None:
    provide_extra_packages()
    if not all(map(importlib.util.find_spec, PACKAGES)):
        remedy = how_to_add("learned", shlex.quote(";".join(PACKAGES)))
        raise InputError(f"The pretrained networks need the extra 'learned'. {remedy}")


def model_folder(name: str, kind: str) -> Path:
    """`name` is a folder or a name on the hub, and `kind` how its `model_type` must begin."""
    folder = Path(name).expanduser()
    folder = folder if folder.is_dir() else _cached(name) or _download(name)
    try:
        found = json.loads((folder / "config.json").read_bytes())["model_type"]
    except (OSError, ValueError, LookupError, TypeError):
        found = None
    if not (isinstance(found, str) and found.startswith(kind) and _has_weights(folder)):
        raise InputError(
            f"{name} is no {kind} model. Give a folder with its config.json and model.safetensors."
        )
    return folder


def _has_weights(folder: Path) -> bool:
    return any(folder.glob("*.safetensors")) and (folder / "config.json").exists()


def _cached(name: str) -> Path | None:
    """Without a word to the network, which a robot may lack."""
    from huggingface_hub import snapshot_download

    with contextlib.suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, allow_patterns=FILES, local_files_only=True))
        return folder if _has_weights(folder) else None
    return None


def _download(name: str) -> Path:
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    try:
        with disable_progress_bars():
            files = snapshot_download(name, allow_patterns=FILES, dry_run=True)
            megabytes = sum(file.file_size for file in files if file.will_download) / 1e6
            logger.warning(
                "Downloading %s (%.0f MB) from Hugging Face to %s. This happens once.",
                name,
                megabytes,
                constants.HF_HUB_CACHE,
            )
            return Path(snapshot_download(name, allow_patterns=FILES))
    except Exception as error:  # The hub and its HTTP client raise many kinds.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{name} is no folder, and cannot be downloaded ({cause}). Check the name, or run "
            "'sal-ros download --out DIR' where there is a network, and give those folders."
        ) from error
