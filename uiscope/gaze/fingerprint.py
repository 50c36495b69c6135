"""Recognise an image after it was resized or saved again, which changes its SHA-256."""

import base64
from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

_SIDE = 12
_TOLERANCE = 3  # grey levels, in the cell that differs most


def fingerprint(pixels: NDArray[np.uint8]) -> str:
    """The mean grey of 12 x 12 cells of (h, w, 3) RGB `pixels`, as 192 characters."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return base64.b64encode(cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).tobytes()).decode()


def resembles_any(fingerprints: Iterable[str], known: Iterable[str]) -> list[bool]:
    """For each of `fingerprints`, whether one of `known` is of the same picture."""
    known_cells = _cells(known)
    return [bool((abs(known_cells - own).max(axis=1) <= _TOLERANCE).any()) for own in _cells(fingerprints)]


def _cells(fingerprints: Iterable[str]) -> NDArray[np.int16]:
    levels = np.frombuffer(b"".join(map(base64.b64decode, fingerprints)), np.uint8)
    return levels.reshape(-1, _SIDE * _SIDE).astype(np.int16)
