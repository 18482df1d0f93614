"""Joins the commands into the program `sal-ros`."""

from typing import Annotated

import typer

import sal_ros
from sal_ros.cli import recording_commands as recordings
from sal_ros.cli import result_commands as results
from sal_ros.cli.help import CommandsWithPlainHelp
from sal_ros.cli.options import Command
from sal_ros.cli.terminal import say

app = typer.Typer(
    cls=CommandsWithPlainHelp,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        say(sal_ros.__version__)
        raise typer.Exit


@app.callback()
def about(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find and track unknown objects in colour and depth recordings."""


# The help lists the commands in this order.
_COMMANDS: list[Command] = [
    *(recordings.demo, recordings.run),
    *(results.find, results.count, results.name, results.edit, results.review),
    *(results.export, results.diff, recordings.info, recordings.convert),
    *(results.evaluate, results.models, recordings.download, recordings.saliency),
]
for _command in _COMMANDS:
    app.command(cls=results.CommandWithPairs if _command is results.edit else None)(_command)
