"""Finds pretrained models: in a folder, in Hugging Face's cache, or by downloading them."""

import contextlib
import hashlib
import importlib.util
import json
import logging
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sal_ros.config import Config
from sal_ros.errors import InputError
from sal_ros.runtime.installation import provide_extra_packages
from sal_ros.runtime.missing_packages import how_to_add

# The extra 'learned', as in pyproject.toml.
PACKAGES = {
    "huggingface_hub": ">=1.0",
    "onnxruntime": ">=1.12",
    "safetensors": ">=0.4.3",
    "tokenizers": ">=0.20,<1",
}
CONFIG, WEIGHTS = "config.json", "model.safetensors"  # Weights in other formats can hold code.


class Role(NamedTuple):
    """What one of the settings `networks.*` needs of a model."""

    kind: str  # how the `model_type` in its config.json begins
    files: tuple[str, ...] = (CONFIG, WEIGHTS)


class Pin(NamedTuple):
    """The revision of a model that our head, vocabulary and thresholds were made with."""

    revision: str
    sha256: str  # of its weights


ROLES = {
    "features": Role("dinov2"),
    "masks": Role("sam2"),
    "language": Role("siglip", (CONFIG, WEIGHTS, "tokenizer.json")),
}
PINS = {
    "facebook/dinov2-small": Pin(
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
    "facebook/sam2.1-hiera-tiny": Pin(
        "de431c4043854a71d8101e17995dfe596bf101a5",
        "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    ),
    "google/siglip-base-patch16-224": Pin(
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    ),
}

logger = logging.getLogger(__name__)


def model_folder(config: Config, role: str, verify: bool = False) -> Path:
    """Return the folder of the model that the setting `networks.<role>` names.

    Files that the hub's cache lacks or holds damaged are downloaded. With `verify`, all the
    cached weights of a pinned model are read to find damage, and not only their header.
    """
    _require_extra()
    name, (kind, files) = getattr(config.networks, role), ROLES[role]
    folder = Path(name).expanduser()
    folder = folder if folder.is_dir() else _from_hub(name, files, verify)
    try:
        found = json.loads((folder / CONFIG).read_bytes())["model_type"]
    except (OSError, ValueError, LookupError, TypeError):
        found = None
    patterns = ("*.safetensors" if each == WEIGHTS else each for each in files)  # or in shards
    if not (str(found).startswith(kind) and all(any(folder.glob(each)) for each in patterns)):
        raise InputError(f"{name} is no {kind} model. Give a folder with its {', '.join(files)}.")
    return folder


@contextlib.contextmanager
def loading(path: Path, remedy: str = "") -> Iterator[None]:
    """Turn any failure to load the model at `path` into an `InputError` that names a remedy."""
    try:
        yield
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f"Cannot load {path}: {cause_of(error)}. {_how_to_install()}") from error
    except Exception as error:  # The runtime and the file formats raise many kinds.
        remedy = remedy or "Check networks.*, or fetch the model anew with 'sal-ros download'."
        raise InputError(f"Cannot load {path}: {cause_of(error)}. {remedy}") from error


def cause_of(error: BaseException) -> str:
    """Return the first line of a library's error, to be quoted in a sentence."""
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def _require_extra() -> None:
    provide_extra_packages()
    if not all(map(importlib.util.find_spec, PACKAGES)):
        raise InputError(f"The pretrained networks need the extra 'learned'. {_how_to_install()}")


def _how_to_install() -> str:
    requirements = ";".join(name + versions for name, versions in PACKAGES.items())
    return how_to_add("learned", shlex.quote(requirements))


def _from_hub(name: str, files: tuple[str, ...], verify: bool) -> Path:
    """Ask the hub only if the cache is not whole, since a robot may have no network."""
    pin = PINS.get(name)
    revision, sha256 = pin.revision if pin else "main", pin.sha256 if pin and verify else None
    try:
        from huggingface_hub import try_to_load_from_cache

        cached = {file: try_to_load_from_cache(name, file, revision=revision) for file in files}
        if lacking := [file for file, path in cached.items() if not _is_whole(path, sha256)]:
            return _download(name, revision, files, lacking)
        return Path(cached[CONFIG]).parent
    except Exception as error:  # The hub and its HTTP client raise many kinds.
        raise InputError(
            f"{name} is no folder, and cannot be downloaded ({cause_of(error)}). Check the name, "
            "or run 'sal-ros download --out DIR' where there is a network, and give those folders."
        ) from error


def _is_whole(path: object, sha256: str | None) -> bool:
    from safetensors import SafetensorError, safe_open

    if not isinstance(path, str):
        return False
    try:
        if path.endswith(".json"):
            return bool(json.loads(Path(path).read_bytes()))
        with safe_open(path, "numpy"):  # This checks the file's length against its header.
            return not sha256 or _sha256(path) == sha256
    except (OSError, ValueError, SafetensorError):
        return False


def _sha256(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def _download(name: str, revision: str, files: tuple[str, ...], lacking: list[str]) -> Path:
    from huggingface_hub import constants, hf_hub_download

    plans = [hf_hub_download(name, file, revision=revision, dry_run=True) for file in lacking]
    logger.warning(
        "Downloading %s (%.0f MB) from Hugging Face to %s. This happens once.",
        name,
        sum(plan.file_size for plan in plans) / 1e6,
        constants.HF_HUB_CACHE,
    )
    with _without_progress_bars():
        paths = [
            hf_hub_download(name, file, revision=revision, force_download=file in lacking)
            for file in files
        ]
    return Path(paths[0]).parent


def _without_progress_bars() -> contextlib.ExitStack:
    """Hide the hub's progress bars until the returned context ends."""
    from huggingface_hub import utils

    undo = contextlib.ExitStack()
    if not utils.are_progress_bars_disabled():
        utils.disable_progress_bars()
        undo.callback(utils.enable_progress_bars)
    return undo
