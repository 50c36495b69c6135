"""Understand mobile apps from their screenshots."""

from importlib import import_module
from typing import TYPE_CHECKING

from uiscope.errors import Failure, InputError, UiscopeError
from uiscope.runtime.home import redirect_library_caches

if TYPE_CHECKING:
    from uiscope.api import Index
    from uiscope.index.importing import import_vectors
    from uiscope.pipelines.indexing.sync import index_catalogue
    from uiscope.queries.saliency import AttentionModel

__all__ = [
    "AttentionModel",
    "Failure",
    "Index",
    "InputError",
    "UiscopeError",
    "import_vectors",
    "index_catalogue",
]

redirect_library_caches()

# Imported on first use, so that `uiscope --help` and the array packages load nothing heavy.
_HOMES = {
    "AttentionModel": "queries.saliency",
    "Index": "api",
    "import_vectors": "index.importing",
    "index_catalogue": "pipelines.indexing.sync",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
