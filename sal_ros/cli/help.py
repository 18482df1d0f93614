"""Keeps Python's type names, such as `<bool>` and `<list[Path]>`, out of `--help`."""

from typing import Any

from typer.core import TyperGroup


class CommandsWithPlainHelp(TyperGroup):
    """A group of commands whose help shows an option's metavar, and no type beside the rest."""

    def format_help(self, context: Any, formatter: Any) -> None:
        """Write the help of `sal-ros` itself."""
        _hide_types(self, context)
        super().format_help(context, formatter)

    def get_command(self, context: Any, name: str) -> Any:
        """Return the command of that name, or None."""
        if command := super().get_command(context, name):
            _hide_types(command, context)
        return command


def _hide_types(command: Any, context: Any) -> None:
    for parameter in command.get_params(context):
        # Typer has no setting for this. Versions without the method show no Python types.
        if parameter.param_type_name == "argument" or parameter.is_flag or parameter.count:
            parameter.display_type_rich = lambda ctx: None
