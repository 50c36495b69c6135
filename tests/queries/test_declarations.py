"""Every front end follows from the questions' declarations."""

import inspect
import json
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

import uiscope.queries
from uiscope import AttentionModel, Index, InputError
from uiscope.cli.main import main
from uiscope.cli.parser import command_summaries, find_command
from uiscope.queries.question import declared_questions, find_question


def test_reading_the_source_finds_every_question_as_importing_does():
    source = "".join(file.read_text() for file in Path(uiscope.queries.__file__).parent.glob("*.py"))
    assert len(re.findall(r"^@question\b", source, re.MULTILINE)) == len(declared_questions())
    for command, declared in declared_questions().items():
        assert find_question(command).summary == declared.summary


@pytest.mark.parametrize("name", command_summaries())
def test_a_command_has_help_and_its_function_takes_its_parameters(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*name.split(), "--help"])
    assert f"usage: uiscope {name} " in capsys.readouterr().out
    command = find_command(name)
    signature = inspect.signature(resolve_name(command.run) if isinstance(command.run, str) else command.run)
    signature.bind(**{it.name: None for it in command.parameters})
    signature.bind(**{it.name: None for it in command.parameters if it.required or it.default is not None})


def test_a_job_file_asks_a_question_as_the_command_line_does(drawn_index, tmp_path, cli):
    job = {
        "job": "screens",
        "index": str(drawn_index),
        "screen": "coinfold/ios/1.9/home",
        "fold": False,
        "k": 3,
    }
    (tmp_path / "job.yaml").write_text(json.dumps(job))
    expected = cli("screens", drawn_index, "--screen", "coinfold/ios/1.9", "home", "--no-fold", "-k", 3)
    assert cli("job", tmp_path / "job.yaml") == expected and len(expected["results"]) == 3


@pytest.mark.parametrize(
    ("command", "arguments", "message"),
    [
        ("aps", {}, "Closest: apps"),
        ("apps", {}, "Give set"),
        ("apps", {"set": "coinfold", "kay": 1}, 'No parameter "kay" in apps'),
        ("apps", {"set": "coinfold", "k": 0}, "k must be 1 or more"),
        ("classify", {"set": "coinfold", "prompts": "mine"}, "Choose from: default"),
    ],
)
def test_python_is_told_what_is_wrong(drawn_index, command, arguments, message):
    with pytest.raises(InputError, match=message):
        Index.open(drawn_index).ask(command, **arguments)


def test_attention_takes_two_calls(drawn_catalogue, tmp_path, cli):
    screen = drawn_catalogue / "coinfold/ios/1.10/home.png"
    (box,) = AttentionModel("bms").predict(screen, {"Top": (0, 0, 300, 400)}).attention.boxes
    report = cli("saliency", screen, "--model", "bms", "--box", "Top=0,0,300,400", "--out", tmp_path)
    assert vars(box) == report["results"][0]["boxes"][0]
