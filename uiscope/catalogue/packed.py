"""Hold what grows with a catalogue in a few bytes a file, where Python's objects would take hundreds."""

import pickle
import zlib
from typing import Generic, TypeVar

_Value = TypeVar("_Value")


class Packed(Generic[_Value]):
    """A value that is kept pickled and compressed until it is needed."""

    __slots__ = ("_data",)

    def __init__(self, value: _Value) -> None:
        self._data = zlib.compress(pickle.dumps(value), 1)

    def unpack(self) -> _Value:
        """A new copy each time."""
        return pickle.loads(zlib.decompress(self._data))
