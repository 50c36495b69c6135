"""What one request may ask for, and the refusals that have an HTTP status of their own."""

from uiscope.errors import Failure, InputError, NotFound, UiscopeError
from uiscope.storage.store import StorageFault

BODY_BYTES = 64 * 2**20
FILES = 64
SALIENCY_FILES = 8
PIXELS_PER_FILE = 40_000_000
PIXELS_PER_FIELD = 320_000_000
RESULTS = 200
BOXES = 32
REPEATS = 128
CHARACTERS = 1000

UPLOAD_MEMORY = 512 * 2**20
"""For all the uploads that one ingress has in hand, with the pixels that they decode to."""
ANSWER_SECONDS = 60
RETRY_SECONDS = 1


class Busy(Failure):
    """An overload or restart: the same request may work in a moment."""


def status_of(error: UiscopeError) -> int:
    """The HTTP status for `error`."""
    if isinstance(error, InputError):
        return 404 if isinstance(error, NotFound) else 422
    return 503 if isinstance(error, Busy | StorageFault) else 500
