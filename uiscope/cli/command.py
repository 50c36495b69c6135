"""What a command is, and the parameters that several share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple

from uiscope.parameters import Parameter, switch

JSON = switch("json", "print one JSON document")
RAY_ADDRESS = Parameter(
    "ray_address", "a Ray cluster, or local for embedded Ray (default: $RAY_ADDRESS, else this machine)", "A"
)
WORKERS = (
    Parameter("gpus", "wait for N GPUs and use those (default: all that are free)", "N", int, least=0),
    Parameter("cpus", "wait until N cores are free", "N", int, 0, least=0),
    Parameter("wait_minutes", "then give up", "M", float, 15, least=0),
)
MODEL = Parameter("model", "an open_clip model, or a folder of weights", "NAME/TAG")
LAYOUT = Parameter("layout", "the folder levels, such as platform/app/version (default: detected)", "L")


class Result(NamedTuple):
    """What a command found, as a dataclass, and the function that prints it for people."""

    value: Any
    show: Callable[[Any], None]


@dataclass(frozen=True)
class Command:
    """Something that the command line, and perhaps a job file, can run.

    Attributes:
        name: A space puts it in a group, as in `gaze train`.
        run: Takes the parameters that have a value, by name, and returns a dataclass, whose `exit_code`, if
            it has one, is the exit status. As `module:function`, it is imported only when it runs.
        show: Prints that dataclass for people.
    """

    name: str
    summary: str
    parameters: Sequence[Parameter]
    run: Callable[..., Any] | str
    show: Callable[[Any], None]

    def call(self, values: Mapping[str, Any]) -> Result:
        """Run it with those of `values` that are its parameters'. The others have their defaults."""
        given = {it.name: values.get(it.name, it.default) for it in self.parameters}
        run = resolve_name(self.run) if isinstance(self.run, str) else self.run
        found = run(**{name: value for name, value in given.items() if value is not None})
        return found if isinstance(found, Result) else Result(found, self.show)
