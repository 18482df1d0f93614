"""Decides whether the pretrained networks are used. Nothing else interprets `learned: auto`."""

import logging
from pathlib import Path
from typing import NamedTuple

from sal_ros.config import Config
from sal_ros.config.base import AUTO
from sal_ros.errors import InputError
from sal_ros.models.boosted_trees import MODELS
from sal_ros.networks import hub
from sal_ros.networks.worker import HEAD_FILE, Networks

ROLES = ("features", "masks")
PRETRAINED = "Detector: built-in, with the pretrained networks."
BUILT_IN = "Detector: built-in, without the pretrained networks."

logger = logging.getLogger(__name__)


class Choice(NamedTuple):
    """The loaded pretrained networks, or None, and a line that tells the user which it is."""

    networks: Networks | None
    summary: str


def choose_networks(config: Config, is_live: bool) -> Choice:
    """Load the pretrained networks if the setting `learned` calls for them.

    With `auto` they are loaded if they are on this machine, and nothing is downloaded. A folder
    that `networks.*` names must be usable then too, or InputError is raised.
    """
    if config.learned == AUTO:
        return _choose_automatically(config, is_live)
    if config.learned:
        return Choice(Networks(config, is_live), PRETRAINED)
    return Choice(None, BUILT_IN)


def _choose_automatically(config: Config, is_live: bool) -> Choice:
    named = {role: hub.named_folder(config, role) for role in ROLES}
    folders = {role: named[role] or hub.cached_folder(config, role) for role in ROLES}
    absent = [getattr(config.networks, role) for role in ROLES if not folders[role]]
    if absent or not hub.has_extra():
        return Choice(None, f"{BUILT_IN} {_how_to_get(absent)}")
    if not (head := Path(config.proposals.models or MODELS, HEAD_FILE)).exists():
        return _unusable(f"They need {head}. Copy the packaged one there, or refit it.")
    for role in ROLES:
        if not named[role] and not hub.is_cached_whole(config, role):
            name = getattr(config.networks, role)
            return _unusable(
                f"The cached copy of {name} is damaged or incomplete. "
                "To mend it, run: sal-ros download"
            )
    # Given folders in place of names, the loader cannot download anything.
    local = config.updated({f"networks.{role}": folder for role, folder in folders.items()})
    try:
        return Choice(Networks(local, is_live), PRETRAINED)
    except InputError as error:
        if any(named.values()):
            raise
        return _unusable(str(error))


def _how_to_get(absent: list[str]) -> str:
    """Say how to get the extra's packages if they are missing, and the `absent` models."""
    if not hub.has_extra():
        download = " && sal-ros download" if absent else ""
        return f"They find more, and need the extra 'learned'. {hub.how_to_install()}{download}"
    if chosen := [name for name in absent if name not in hub.PINS]:
        return (
            f"{chosen[0]} is no folder, and has not been downloaded. "
            "Check the name, or run 'sal-ros download' with the same settings."
        )
    return "They find more. To get them, run: sal-ros download"


def _unusable(problem: str) -> Choice:
    logger.warning("The pretrained networks are left out. %s", problem)
    return Choice(None, f"{BUILT_IN} {problem}")
