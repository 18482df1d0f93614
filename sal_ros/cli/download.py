"""The command `sal-ros download`."""

import shutil
from pathlib import Path

from sal_ros.cli.terminal import say
from sal_ros.config import Config
from sal_ros.errors import unknown_name
from sal_ros.networks.hub import ROLES, model_folder
from sal_ros.runtime.progress import tracked


def download_models(config: Config, roles: list[str], out: Path | None) -> None:
    """Fetch and verify the models of the given roles, or all. Copy them to `out` if given."""
    for role in set(roles) - ROLES.keys():
        raise unknown_name("model", role, ROLES)
    for role in tracked(roles or ROLES, "Fetching the networks"):
        name = getattr(config.networks, role)
        folder = model_folder(config, role, verify=True)
        if out and (copy := (out / role).resolve()) != folder.resolve():
            shutil.copytree(folder, copy, copy_function=shutil.copyfile, dirs_exist_ok=True)
        say(f"networks.{role}: {(out / role).resolve() if out else name}")
    if out:
        say("Copy the folder to the robot, and give it these settings with the paths there.")
    else:
        say("They are in the cache, and need no network from now on.")
