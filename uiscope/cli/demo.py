"""The `demo` command."""

from typing import TYPE_CHECKING

from uiscope.cli.command import Arguments, Commands, add_command, add_ray_address, local_path, say
from uiscope.cli.indexes import show_index

if TYPE_CHECKING:
    from uiscope.pipelines.demo import Demo


def register(commands: Commands) -> None:
    demo = add_command(commands, "demo", "Index a few apps and write a page of similar ones.", _run, _show)
    demo.add_argument("source", metavar="SOURCE", nargs="?", help="your catalogue (default: drawn apps)")
    demo.add_argument(
        "--out", type=local_path, default="uiscope-demo", metavar="DIR", help="default: uiscope-demo"
    )
    demo.add_argument("--recipe", metavar="R", help="default, fast or paper (default: fast)")
    add_ray_address(demo)


def _run(arguments: Arguments) -> "Demo":
    from uiscope.pipelines.demo import run_demo

    return run_demo(arguments.source, arguments.out, arguments.recipe, arguments.ray_address)


def _show(demo: "Demo") -> None:
    show_index(demo.run)
    say(f"The index is {demo.index}")
    say(f"Open {demo.page.as_uri()}")
