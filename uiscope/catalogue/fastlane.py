"""Where fastlane keeps an app's store screenshots, and which of a project's pictures are none."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from posixpath import splitext

from uiscope.ids import CLEAR_VERSION

FASTLANE = "fastlane"
_SCREENSHOT = re.compile(
    r"""
    (?P<above>.*?) /fastlane/
    (?: metadata/android/ (?P<android> [^/]+ / (?:images/)? \w+Screenshots/ [^/]+ \.\w+ )
      | screenshots/ (?P<ios> (?:appleTV/|iMessage/)? [^/]+ / [^/]+ \.(?:png|jpe?g) ) )
    """,
    re.VERBOSE | re.IGNORECASE,
)
# supply has a folder for each device. snapshot and deliver start a file's name with it.
_DEVICE_NAME = r"/(\d+_)?(app_)?"
_OTHER_PLATFORMS = {
    "android": {"wearos": "/wearscreenshots/", "android-tv": "/tvscreenshots/"},
    "ios": {
        "watchos": rf"{_DEVICE_NAME}(apple[ _]?watch|watch[ _]?(series|ultra))|/\d+_watch_\d+\.",
        "tvos": rf"{_DEVICE_NAME}apple[ _]?tv",
        "visionos": rf"{_DEVICE_NAME}apple[ _]?vision",
        "macos": r"/\d+_app_desktop_",
    },
}
# The stores' icons and banners, and what frameit puts behind and around a screenshot.
_ARTWORK = re.compile(
    r"""
    /fastlane/
    (?: metadata/ (?!.*Screenshots/) (?:.*/)?
        (?:(?:app_|watch_)?icon|featureGraphic|promoGraphic|tvBanner)[./]
      | (?:.*/)? (?:backgrounds?/ | device_frames/ | background[-_\d]*\.\w+$ | background[^/]*\.jpe?g$ )
      | (?:screenshots/)? background[^/]*$ )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_FRAMED = "_framed"
# Each by-product's path holds one of these, as does each file name that tells of a device.
_TELLTALES = ("frame", "background", "icon", "graphic", "banner", "apple", "watch", "desktop")
# Projects keep fastlane's folder at their top, in a subproject, or in a build flavour's sources.
_SUBPROJECT = re.compile(r"(?<=.)(/(android|ios|app|src/[^/]+))+$", re.IGNORECASE)
_SOURCE_CODE = (".gradle", ".kts", ".kt", ".java", ".swift", ".pbxproj", ".dart")
_RESOURCE = re.compile(
    r"/(res|assets|icons|[^/]*\.xcassets|build|node_modules|pods)/"
    r"|/([^/]*[-_ ])?(app|fav)?(icon|logo)([-_@\d][^/]*)?\.\w+$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Screenshot:
    """A picture in fastlane's folders. `above` is the path of the folder that holds `fastlane`.

    `store` is the platform of that store's phones and tablets.
    """

    above: str
    store: str
    screen: str

    @property
    def platform(self) -> str:
        devices, path = _OTHER_PLATFORMS[self.store].items(), f"/{self.screen}".lower()
        return next((name for name, sign in devices if re.search(sign, path)), self.store)

    @property
    def project(self) -> str:
        return _SUBPROJECT.sub("", self.above)


@dataclass(frozen=True)
class Projects:
    """The projects with fastlane screenshots in a source, whose other files are no screens.

    `checkouts` are those that hold source code, and `folders` the `fastlane` folders themselves.
    """

    source: str
    roots: set[str]
    checkouts: set[str]
    folders: set[str]
    screenshots: set[str]

    @classmethod
    def among(cls, source: str, keys: Collection[str]) -> "Projects":
        found = [(key, shot) for key in keys if (shot := find_screenshot(source, key))]
        roots = {shot.project for _, shot in found}
        folders = {f"{source}/{key}"[: len(f"{shot.above}/{FASTLANE}")] for key, shot in found}
        code = [f"{source}/{key}" for key in keys if key.endswith(_SOURCE_CODE)] if roots else []
        checkouts = {folder for path in code for folder in _parents(path)} & roots
        return cls(source, roots, checkouts, folders, {key for key, _ in found})

    def own(self, key: str) -> bool:
        """Whether a file lies in fastlane's folder, or among source code."""
        in_fastlane = not self.folders.isdisjoint(_parents(f"{self.source}/{key}"))
        return in_fastlane or bool(self._path_in(self.checkouts, key))

    def is_resource(self, key: str) -> bool:
        """Whether a file is an icon or other part of an app, which nobody expects to be indexed."""
        return bool(_RESOURCE.search(self._path_in(self.roots, key)))

    def _path_in(self, roots: set[str], key: str) -> str:
        """The path below one of `roots`, or "". A version's folder there belongs to a catalogue."""
        path = f"{self.source}/{key}"
        below = next((path.removeprefix(folder) for folder in _parents(path) if folder in roots), "")
        for end, folder in enumerate(folders := below.lower().split("/")[:-1]):
            if CLEAR_VERSION.fullmatch(folder) and not _RESOURCE.search("/".join(folders[: end + 1])):
                return ""
        return below


def find_screenshot(source: str, key: str) -> Screenshot | None:
    """The file `key` as a fastlane screenshot, or None. `source` holds projects, or is or lies in one."""
    path = f"{source}/{key}"
    if not (FASTLANE in path.lower() and (match := _SCREENSHOT.fullmatch(path))):
        return None
    store = "android" if match["android"] else "ios"
    return Screenshot(match["above"], store, match[store])


def are_plain(source: str, keys: Collection[str]) -> bool:
    """A quick test, true of most folders: `keys` in `source` are one device's, and none a by-product."""
    text = "/".join([source, *keys]).lower()
    return not any(word in text for word in _TELLTALES)


def by_products(source: str, keys: Collection[str]) -> set[str]:
    """Of `keys` in `source`, fastlane's artwork, and frameit's copies of screenshots that are there too."""
    keys = [key for key in keys if f"/{FASTLANE}/" in f"{source}/{key}".lower()]
    framed = {splitext(key)[0] + _FRAMED for key in keys}
    return {key for key in keys if splitext(key)[0] in framed or _ARTWORK.search(f"{source}/{key}")}


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
