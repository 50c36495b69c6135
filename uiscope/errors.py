"""The errors that users see. Each message names its cause, and the fix where there is one."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_CHOICES_LISTED = 12


class UiscopeError(Exception):
    """Base of every error that uiscope raises on purpose."""

    exit_code = 1


class Failure(UiscopeError):
    """The request was sound, but the work could not be done."""


class InputError(UiscopeError, ValueError):
    """Bad usage or bad input."""

    exit_code = 2


class NotFound(InputError):
    """The index has no such set, screen or picture."""


def unknown(kind: str, name: str, choices: Iterable[str], where: str = "") -> InputError:
    """An error for `name`, a `kind` not among the `choices` in `where`. It lists all, or the closest."""
    known = sorted(set(choices))
    message = f'No {kind} "{name}"{" in " + where if where else ""}.'
    if 0 < len(known) <= _MOST_CHOICES_LISTED:
        return InputError(f"{message} Choose from: {', '.join(known)}.")
    closest = get_close_matches(name, known, n=3, cutoff=0.4)
    return InputError(f"{message} Closest: {', '.join(closest)}." if closest else message)
