"""The `demo` command."""

from pathlib import Path
from typing import TYPE_CHECKING

from uiscope.cli.command import RAY_ADDRESS, Command
from uiscope.cli.indexes import show_index
from uiscope.cli.printing import say
from uiscope.parameters import Parameter

if TYPE_CHECKING:
    from uiscope.pipelines.demo import Demo


def _show(demo: "Demo") -> None:
    show_index(demo.run)
    say(f"The index is {demo.index}")
    say(f"Open {demo.page.as_uri()}")


COMMANDS = [
    Command(
        "demo",
        "Index a few apps and write a page of similar ones.",
        [
            Parameter("source", "your catalogue (default: drawn apps)", "SOURCE", positional=True),
            Parameter("out", "the folder for the index and the page", "DIR", Path, Path("uiscope-demo")),
            Parameter("recipe", "default, fast or paper (default: fast)", "R"),
            RAY_ADDRESS,
        ],
        "uiscope.pipelines.demo:run_demo",
        _show,
    )
]
