"""Finds pretrained models: in a folder, in Hugging Face's cache, or by downloading them."""

import contextlib
import functools
import hashlib
import json
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sal_ros.config import Config
from sal_ros.errors import InputError
from sal_ros.runtime.installation import has_extra_package, provide_extra_packages
from sal_ros.runtime.missing_packages import how_to_add

PACKAGES = ("huggingface_hub", "safetensors", "tokenizers")  # the extra 'learned'
HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")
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
    "google/siglip2-base-patch16-224": Pin(
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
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
    if not has_extra():
        raise InputError(f"The pretrained networks need the extra 'learned'. {how_to_install()}")
    provide_extra_packages()
    name = getattr(config.networks, role)
    return named_folder(config, role) or _checked(_from_hub(name, role, verify), name, role)


def named_folder(config: Config, role: str) -> Path | None:
    """Return the folder that the setting `networks.<role>` names, or None for a name on the hub.

    Raise InputError if the folder is missing, or holds no model of the right kind.
    """
    name = getattr(config.networks, role)
    folder = Path(os.path.expanduser(name))
    if os.path.isdir(folder):
        return _checked(folder, name, role)
    if name in PINS or (HUB_NAME.fullmatch(name) and not os.path.isdir(folder.parent)):
        return None
    raise InputError(
        f"{name} is no folder. Set networks.{role} to a folder that 'sal-ros download --out DIR' "
        "wrote, or to a name on the hub."
    )


def cached_folder(config: Config, role: str) -> Path | None:
    """Return the cache's folder for the model `networks.<role>`, whole or not, if it has one."""
    folder = _snapshot(getattr(config.networks, role))
    return folder if os.path.isdir(folder) else None


def is_cached_whole(config: Config, role: str) -> bool:
    """Return whether the cache holds the model `networks.<role>` undamaged, by its checksum."""
    provide_extra_packages()
    return not _lacking(getattr(config.networks, role), role, verify=True)


def cache_folder() -> Path:
    """Return the folder of Hugging Face's cache, by the variables that its client follows.

    The client is not asked, since it is slow to import, and may not be installed.
    """
    home = os.getenv("HF_HOME") or f"{os.getenv('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    folder = os.getenv("HF_HUB_CACHE") or os.getenv("HUGGINGFACE_HUB_CACHE") or f"{home}/hub"
    return Path(os.path.expandvars(os.path.expanduser(folder)))


def has_extra() -> bool:
    """Return whether the packages of the extra 'learned' are installed. None is imported."""
    return all(map(has_extra_package, PACKAGES))


def how_to_install() -> str:
    """Return a sentence that ends in the command which installs the extra 'learned'."""
    return how_to_add("learned")


@contextlib.contextmanager
def loading(path: Path, remedy: str = "") -> Iterator[None]:
    """Turn any failure to load the model at `path` into an `InputError` that names a remedy."""
    try:
        yield
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f"Cannot load {path}: {cause_of(error)}. {how_to_install()}") from error
    except Exception as error:  # The runtime and the file formats raise many kinds.
        remedy = remedy or "Check networks.*, or fetch the model anew with 'sal-ros download'."
        raise InputError(f"Cannot load {path}: {cause_of(error)}. {remedy}") from error


def cause_of(error: BaseException) -> str:
    """Return the first line of a library's error, to be quoted in a sentence."""
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def _checked(folder: Path, name: str, role: str) -> Path:
    """Return the folder, or raise InputError if it holds no model for the role."""
    kind, files = ROLES[role]
    try:
        found = json.loads((folder / CONFIG).read_bytes())["model_type"]
    except (OSError, ValueError, LookupError, TypeError):
        found = None
    patterns = ("*.safetensors" if each == WEIGHTS else each for each in files)  # or in shards
    if not (str(found).startswith(kind) and all(any(folder.glob(each)) for each in patterns)):
        raise InputError(f"{name} is no {kind} model. Give a folder with its {', '.join(files)}.")
    return folder


def _revision(name: str) -> str:
    return PINS[name].revision if name in PINS else "main"


def _snapshot(name: str) -> Path:
    """Return where the cache keeps a model's files, by the layout that the hub documents."""
    root, revision = cache_folder() / f"models--{name.replace('/', '--')}", _revision(name)
    with contextlib.suppress(OSError, ValueError):  # Only a branch has a file with its commit.
        revision = (root / "refs" / revision).read_text().strip()
    return root / "snapshots" / revision


def _lacking(name: str, role: str, verify: bool) -> list[str]:
    """Return the names of the model's files that the cache lacks or holds damaged."""
    folder, sha256 = _snapshot(name), PINS[name].sha256 if verify and name in PINS else None
    return [file for file in ROLES[role].files if not _is_whole(folder / file, sha256)]


def _from_hub(name: str, role: str, verify: bool) -> Path:
    """Ask the hub only if the cache is not whole, since a robot may have no network."""
    if not (lacking := _lacking(name, role, verify)):
        return _snapshot(name)
    try:
        return _download(name, ROLES[role].files, lacking)
    except Exception as error:  # The hub and its HTTP client raise many kinds.
        raise InputError(
            f"{name} is no folder, and cannot be downloaded ({cause_of(error)}). Check the name, "
            "or run 'sal-ros download --out DIR' where there is a network, and give those folders."
        ) from error


def _is_whole(path: Path, sha256: str | None) -> bool:
    from safetensors import SafetensorError, safe_open

    try:
        if path.suffix == ".json":
            return bool(json.loads(path.read_bytes()))
        with safe_open(str(path), "numpy"):  # This checks the file's length against its header.
            return not sha256 or _sha256(path) == sha256
    except (OSError, ValueError, SafetensorError):
        return False


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def _download(name: str, files: tuple[str, ...], lacking: list[str]) -> Path:
    from huggingface_hub import hf_hub_download

    fetch = functools.partial(
        hf_hub_download, name, revision=_revision(name), cache_dir=cache_folder()
    )
    logger.warning(
        "Downloading %s (%.0f MB) from Hugging Face to %s. This happens once.",
        name,
        sum(fetch(file, dry_run=True).file_size for file in lacking) / 1e6,
        cache_folder(),
    )
    with _without_progress_bars():
        paths = [fetch(file, force_download=file in lacking) for file in files]
    return Path(paths[0]).parent


def _without_progress_bars() -> contextlib.ExitStack:
    """Hide the hub's progress bars until the returned context ends."""
    from huggingface_hub import utils

    undo = contextlib.ExitStack()
    if not utils.are_progress_bars_disabled():
        utils.disable_progress_bars()
        undo.callback(utils.enable_progress_bars)
    return undo
