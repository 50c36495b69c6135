"""Colour spaces that a file names by number (CICP, ITU-T H.273) instead of by profile, as HDR files do."""

import re
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

_PQ, _HLG = 16, 18
# Where HDR puts the white of text and pages (ITU-R BT.2408).
_PQ_WHITE_NITS, _HLG_WHITE_SIGNAL = 203, 0.75
_TO_SRGB_PRIMARIES = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],  # BT.2020
    12: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0982]],  # Display P3
}
_HEADER_BYTES = 2**16
_STRIP_ROWS = 256


class Cicp(NamedTuple):
    """The code points of a picture's primaries and of its transfer curve."""

    primaries: int
    transfer: int


def declared_cicp(image: Image.Image, data: bytes) -> Cicp | None:
    """What `image`, whose file is `data`, declares, if that is HDR or a wide gamut with no ICC profile."""
    profile, header = image.info.get("icc_profile") or b"", data[:_HEADER_BYTES]
    found = re.search(rb"cicp\0{4}(.)(.)", profile, re.DOTALL)
    if image.format == "PNG":
        found = re.search(rb"\0{3}\x04cICP(.)(.)", header.partition(b"IDAT")[0], re.DOTALL) or found
    elif image.format == "AVIF" and not profile:
        found = re.search(rb"colrnclx\0(.)\0(.)", header, re.DOTALL)
    cicp = Cicp(*map(ord, found.groups())) if found else None
    if not profile and (nclx := image.info.get("nclx_profile")):
        cicp = Cicp(nclx["color_primaries"], nclx["transfer_characteristics"])
    if cicp and (cicp.transfer in (_PQ, _HLG) or (cicp.primaries in _TO_SRGB_PRIMARIES and not profile)):
        return cicp
    return None


def to_srgb(signal: NDArray[np.uint8] | NDArray[np.uint16], cicp: Cicp) -> NDArray[np.uint8]:
    """(h, w, 3) `signal`, coded as `cicp` says, in sRGB. What is brighter than a page's white is clipped."""
    light_of = _light(np.linspace(0, 1, np.iinfo(signal.dtype).max + 1), cicp.transfer).astype(np.float32)
    matrix = np.array(_TO_SRGB_PRIMARIES.get(cicp.primaries, np.eye(3)), np.float32)
    pixels = np.empty(signal.shape, np.uint8)
    for top in range(0, len(signal), _STRIP_ROWS):
        light = cv2.transform(light_of[signal[top : top + _STRIP_ROWS]], matrix).clip(0, 1)
        encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        pixels[top : top + _STRIP_ROWS] = np.rint(255 * encoded)
    return pixels


def _light(signal: NDArray[np.float64], transfer: int) -> NDArray[np.float64]:
    """Linear light, in which the white of a page is 1. The HDR curves are those of ITU-R BT.2100."""
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
        return nits / _PQ_WHITE_NITS
    if transfer == _HLG:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991) / 0.17883) + 0.28467) / 12)
        return scene / np.interp(_HLG_WHITE_SIGNAL, signal, scene)
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
