"""The manual names commands, options, calls, files and pages that exist, and leaves none out."""

import inspect
import re
import shlex
from importlib import import_module
from pkgutil import resolve_name
from string import Template

import pytest

import uiscope
from uiscope.cli.command import JSON
from uiscope.cli.parser import build_parser, command_summaries, find_command, flag_of

from .manual import NEEDS, PAGES, README, ROOT, blocks, prose, script

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
COMMAND = re.compile(r"(?:^|\*  |\.lock )uiscope ([^>\n]+)", re.MULTILINE)


def test_the_command_reference_has_every_command_and_option():
    synopses = "".join(block.code for block in blocks(ROOT / "docs/cli.md", "text"))
    documented = {
        re.match(r"[a-z ]+", synopsis)[0].strip(): set(re.findall(r"(?<!\w)--?[a-z][a-z-]*", synopsis))
        for synopsis in re.split(r"\n(?=uiscope)", synopses)
    }
    assert documented == {
        f"uiscope {name}": {
            flag_of(it) for it in find_command(name).parameters if not it.positional and it != JSON
        }
        for name in command_summaries()
    }


def test_the_python_reference_has_every_public_call_with_its_parameters():
    text, documented = prose(ROOT / "docs/python.md"), set()
    for home, section in re.findall(r"^## `(.+?)`$(.*?)(?=^## |\Z)", text, re.MULTILINE | re.DOTALL):
        for name, parameters in re.findall(r"^\| `([\w.]+)\((.*?)\)`", section, re.MULTILINE):
            actual = inspect.signature(resolve_name(f"{home}.{name}")).parameters
            assert re.findall(r"\w+", parameters) == [it for it in actual if it != "self"], name
            documented.add(name)

    studies = import_module("uiscope.pipelines.studies")
    assert {name for name in vars(uiscope.Index) if not name.startswith("_")} <= documented
    assert {name for name in vars(studies) if name.startswith("run_")} <= documented
    assert [name for name in uiscope.__all__ if not re.search(rf"`{name}\b", text)] == []


@each_page
def test_command_lines_parse_even_where_they_are_not_run(page):
    found = [*blocks(page, "sh"), *(block for block in blocks(page, "text") if "* * *" in block.code)]
    code = "".join(block.code for block in found).replace("\\\n", " ")
    variables = dict(re.findall(r'^(\w+)="?(.*?)"?$', code, re.MULTILINE))
    lines = COMMAND.findall(Template(code).safe_substitute(variables))
    for line in lines + re.findall(r"`uiscope ([^`]*s3://[^`]*)`", prose(page)):
        words = shlex.split(line, comments=True)
        assert build_parser(words).parse_args(words).command


@each_page
def test_no_example_escapes_the_tests_or_is_run_on_a_cloud(page):
    assert blocks(page, "", "bash", "shell", "console", "py") == []
    assert {block.needs for block in blocks(page, "sh")} <= {None, *NEEDS}
    assert not re.search(r"\b(docker|kubectl|terraform|aws|ray up|serve deploy) ", script(page))


@each_page
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.+)", prose(target), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings}, file


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in README.read_text()] == []
