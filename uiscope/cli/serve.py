"""`uiscope serve`."""

import sys
from typing import TYPE_CHECKING

from uiscope.cli.command import Command
from uiscope.cli.printing import printable, say
from uiscope.parameters import INDEX, Parameter

if TYPE_CHECKING:
    from uiscope.service.local import Service


def _run(index: str, host: str, port: int, allow_host: list[str]) -> "Service":
    from uiscope.service.local import run_service

    return run_service(index, host, port, allow_host, _report)


def _report(line: str) -> None:
    print(printable(line), file=sys.stderr)


COMMANDS = [
    Command(
        "serve",
        "Serve the web page and the HTTP API.",
        [
            INDEX,
            Parameter("host", "any but loopback needs $UISCOPE_TOKEN", "H", default="127.0.0.1"),
            Parameter("port", "0 picks one", "P", int, 8000),
            Parameter(
                "allow_host",
                "on loopback, also answer to a reverse proxy's name; needs $UISCOPE_TOKEN",
                "NAME",
                default=(),
                repeats=True,
            ),
        ],
        _run,
        lambda service: say(f"Stopped serving at {service.url}"),
    )
]
