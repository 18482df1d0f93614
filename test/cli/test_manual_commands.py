"""The commands and code of the README and the manual run, or parse where they need more.

`test/nodes/test_manual.py` checks those that need ROS.
"""

import importlib.util
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import pytest
import typer.main

from helpers.cli import in_process
from helpers.manual import ROOT, blocks, commands, commands_in
from sal_ros.cli.app import app
from sal_ros.cli.options import config_of
from sal_ros.io.settings import load_config

# These need pretrained networks, a cluster, a screen or a certain bag or result, or take long.
PARSED_COMMANDS = {"demo", "download", "edit", "find", "name", "review"}
PARSED_OPTIONS = {"learned", "scheduler", "show", "world_frame", "color_topic", "depth_topic"}
OUTPUTS = {"out", "bag", "plot"}


def parsed(words, is_complete=True):
    """Return the context that the real parser makes of a `sal-ros` command."""
    group = typer.main.get_command(app)
    command = group.commands[words[1]]
    for parameter in command.params:
        parameter.required &= is_complete
    return command.make_context(words[1], words[2:])


def test_commands_are_found_wherever_a_page_shows_them():
    page = """Try `sal-ros convert A B [--storage mcap\\|sqlite3]` or `other`.
```bash
X=1 make test && docker run image \\
  ros2 topic echo "/a b"  # sal-ros comment
```
```text
$ venv/bin/sal-ros demo
sal-ros prints this
```"""
    assert [each.words for each in commands_in(page)] == [
        ["make", "test"],
        ["ros2", "topic", "echo", "/a b"],
        ["sal-ros", "demo"],
        ["sal-ros", "convert", "A", "B", "--storage", "mcap"],
    ]


@pytest.fixture(scope="module")
def stand_ins(short_set, short_result, shots, tmp_path_factory):
    """Simulated data, by the name of the parameter that takes it, or by a file's suffix."""
    folder = tmp_path_factory.mktemp("stand_ins")
    video = cv2.VideoWriter(
        str(folder / "clip.mp4"), cv2.VideoWriter_fourcc(*"mp4v"), 10, (320, 240)
    )
    for shot in shots[:3]:
        video.write(cv2.resize(shot.frame.color, (320, 240))[..., ::-1].copy())
    video.release()
    result = shutil.copytree(short_result, folder / "result")
    in_process("run", short_set, "--out", folder / "later", "--map", result)
    return {
        **dict.fromkeys(["input", "inputs", "truth"], short_set),
        **dict.fromkeys(["result", "map", "before"], result),
        "after": folder / "later",
        "images": short_set / "color",
        ".mp4": folder / "clip.mp4",
    }


@pytest.fixture(scope="module")
def already_run():
    return set()


@pytest.mark.parametrize("command", commands("sal-ros"))
def test_a_sal_ros_command(command, stand_ins, already_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _, *words = command.words
    if not words or "--help" in words or "--version" in words:
        assert in_process(*words or ["--help"]).stdout
        return
    context = parsed(command.words, is_complete=not command.is_inline)
    if not context.params.get("config_file"):
        config_of(context)  # It refuses an unknown preset or setting.
    given = {name: value for name, value in context.params.items() if value}
    if command.is_inline or words[0] in PARSED_COMMANDS or given.keys() & PARSED_OPTIONS:
        return
    paths = {}
    for name, value in given.items():
        for path in map(str, value if isinstance(value, list | tuple) else [value]):
            if name in OUTPUTS:
                paths[path] = f"{name}{Path(path).suffix}"
            elif name in stand_ins:
                paths[path] = stand_ins.get(Path(path).suffix, stand_ins[name])
    arguments = (words[0], *(paths.get(word, word) for word in words[1:]))
    if arguments not in already_run:
        done = in_process(*arguments)
        assert done.stdout and all(Path(path).exists() for path in paths.values())
        already_run.add(arguments)


@pytest.mark.parametrize("command", commands("make"))
def test_a_make_command_has_a_target_and_known_variables(command):
    makefile = (ROOT / "Makefile").read_text()
    for word in command.words[1:]:
        name, is_variable, _ = word.partition("=")
        assert f"$({name})" in makefile if is_variable else f"\n{name}:" in makefile


@pytest.mark.parametrize("command", commands("python", "python3"))
def test_a_python_command_names_a_program_that_exists(command):
    match command.words[1:]:
        case ["-m", module, *_]:
            assert importlib.util.find_spec(module)
        case ["-c", code, *_]:
            assert compile(code, command.page, "exec")
        case [script, *_]:
            assert (ROOT / script).is_file()


@pytest.mark.parametrize("command", commands("pip"))
def test_a_pip_command_names_extras_and_files_that_exist(command):
    line, project = " ".join(command.words), (ROOT / "pyproject.toml").read_text()
    for extras in re.findall(r"(?:\.|sal_ros)\[(.*?)\]", line):
        assert all(f"\n{extra} = [" in project for extra in extras.split(","))
    assert all((ROOT / file).exists() for file in re.findall(r"requirements/\S+", line))


@pytest.mark.parametrize("text", blocks("bash"))
def test_a_shell_block_has_valid_syntax(text):
    assert subprocess.run(["bash", "-n"], input=text, text=True).returncode == 0


@pytest.mark.parametrize(
    "text", [each for each in blocks("yaml") if "ros__parameters" not in each.values[0]]
)
def test_a_settings_block_is_a_valid_file(text, tmp_path):
    (file := tmp_path / "settings.yaml").write_text(text)
    assert load_config(None, file, ()) != load_config(None, None, ())


# The block in finding.md needs a pretrained network, so test/learned runs it.
@pytest.mark.parametrize("text", [each for each in blocks("python") if each.id != "finding.md"])
def test_a_python_block_runs(text, shots, short_result, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for folder in re.findall(r'(?:load_map|edit)\("(\w+)"', text):
        shutil.copytree(short_result, folder)
    frames, before = [shot.frame for shot in shots[:5]], set(tmp_path.iterdir())
    names = {
        "my_camera": [(each.color, each.depth, n * 10**8) for n, each in enumerate(frames)],
        "rgb": frames[0].color[::4, ::4].copy(),
        "recognise": print,
        **{name: getattr(frames[0].camera, name) for name in ("fx", "fy", "cx", "cy")},
    }
    exec(text, names)
    assert capsys.readouterr().out or set(tmp_path.iterdir()) > before
