"""How a catalogue's folders spell app, platform and version."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from uiscope.catalogue.fastlane import FASTLANE, Screenshot, find_screenshot
from uiscope.errors import InputError
from uiscope.ids import CLEAR_VERSION, UNKNOWN_PLATFORM, SetId, fold

FLAT, TABLE = "flat", "table"
_LEVELS = ("app", "platform", "version")
_SKIPPED_LEVEL = "*"
_PLATFORMS = frozenset(
    {"android", "ios", "ipados", "iphone", "ipad", "watchos", "tvos", "visionos", "wearos", "harmonyos"}
    | {"web", "macos", "windows", "linux", UNKNOWN_PLATFORM}
)
# Below an app, a device or a platform's release is as good as a platform: tablet, android-tv, ios17.
_DEVICE = re.compile(
    rf"({'|'.join(sorted(_PLATFORMS))}|phone|tablet|tv|wear|watch|pixel|desktop)([\W\d_].*)?"
)
_USUAL = {"/".join(levels) or FLAT for count in range(4) for levels in combinations(_LEVELS, count)}


class Place(NamedTuple):
    """Where a file belongs. `folder` is the part of its path that names the set, as it is spelled."""

    set_id: SetId
    screen: str
    folder: str


@dataclass(frozen=True)
class Layout:
    """What each folder level names, from the top. Folders below them become part of a screen's name.

    `(FASTLANE,)` stands for fastlane's folders, and `(TABLE,)` for a table of files.
    """

    levels: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "Layout":
        """The layout that `text` spells, as `--layout` does."""
        if text == FASTLANE:
            return cls((FASTLANE,))
        levels = () if text == FLAT else tuple(fold(text).strip("/").split("/"))
        named = [level for level in levels if level != _SKIPPED_LEVEL]
        if len(set(named)) < len(named) or not set(named) <= set(_LEVELS):
            raise InputError(
                f'Bad layout "{text}". Join app, platform, version (each at most once) and * with slashes, '
                f"as in platform/app/version, or say {FLAT} or {FASTLANE}."
            )
        return cls(levels)

    def __str__(self) -> str:
        return "/".join(self.levels) or FLAT

    @property
    def skips_a_level(self) -> bool:
        return _SKIPPED_LEVEL in self.levels

    def place(self, source: str, key: str) -> Place | None:
        """Where the file `key` of `source` belongs, or None if it lies above the sets' folders."""
        shot = find_screenshot(source, key)
        if self.levels == (FASTLANE,):
            return _place_in_project(source, shot) if shot else None
        if shot and len(shot.above) >= len(source):
            return self._place_screenshot(source, shot)
        *folders, screen = key.split("/", len(self.levels))
        if len(folders) < len(self.levels) or not all(map(fold, folders)):
            return None
        named = _named(self.levels, folders)
        return Place(SetId.of(**{"app": source.rpartition("/")[2]} | named), screen, "/".join(named.values()))

    def _place_screenshot(self, source: str, shot: Screenshot) -> Place:
        """The layout names the set, if fastlane's folder lies within a set's."""
        folders = shot.above.removeprefix(source).split("/")[1 : len(self.levels) + 1]
        if not folders or len(folders) < len(self.levels):
            return _place_in_project(source, shot)
        named = _named(self.levels, folders)
        if not _DEVICE.fullmatch(fold(named.get("platform", "ios"))):
            return _place_in_project(source, shot)
        names = {"app": source.rpartition("/")[2], "platform": shot.platform} | named
        if shot.platform != shot.store:
            names["platform"] = shot.platform
        return Place(SetId.of(**names), shot.screen, "/".join(named.values()))


def _place_in_project(source: str, shot: Screenshot) -> Place:
    folders = shot.project.split("/")
    app, *below = folders = folders[source.count("/") + 1 :] or folders[-1:]
    version = next((name for name in below if re.match(r"v?\d|.*\d\.\d", name, re.IGNORECASE)), "")
    return Place(SetId.of(app, shot.platform, version), shot.screen, "/".join(folders))


def detect_layout(image_keys: Collection[str], source: str) -> Layout:
    """The layout that most folders of `image_keys` in `source` follow, or fastlane's if all are its own."""
    others = [key for key in image_keys if not find_screenshot(source, key)]
    if not others:
        return Layout((FASTLANE,))
    also_offered = [Layout((FASTLANE,))] if len(others) < len(image_keys) else []

    def unclear(cause: str, *choices: Layout) -> InputError:
        options = " or ".join(f"--layout '{choice}'" for choice in (*choices, *also_offered))
        return InputError(f"Cannot tell how {source} is laid out: {cause}. Say which it is, as in {options}.")

    folders = sorted({tuple(fold(key).split("/")[:-1][: len(_LEVELS) + 1]) for key in others})
    if list(map(len, folders)) == [0, 1]:
        cause = f'there are screenshots both at its top and in "{folders[1][0]}"'
        raise unclear(cause, Layout(()), Layout(("app",)))
    depths = Counter(min(len(folder), len(_LEVELS)) for folder in folders)
    depth = max(depths, key=lambda depth: (depths[depth], depth))
    typical = [folder for folder in folders if min(len(folder), len(_LEVELS)) == depth]
    kinds = [_kind([folder[level] for folder in typical], level) for level in range(depth)]
    # Messages quote a folder that is itself as most are.
    typical.sort(key=lambda folder: [_kind([folder[level]], level) for level in range(depth)] != kinds)
    example = "/".join(typical[0])

    if kinds == ["app", "version", "version"] and CLEAR_VERSION.fullmatch(typical[0][2]):
        cause = f'either of "{typical[0][1]}" and "{typical[0][2]}" in "{example}" may be the version'
        raise unclear(cause, Layout(_LEVELS), Layout(("app", "version")))
    if kinds[:2] == ["app", "version"] and "platform" not in kinds:
        kinds = kinds[:2]  # Further folders group a version's screens.
    elif kinds[:2] == ["app", "app"] and depth == len(_LEVELS):
        cause = f'"{typical[0][1]}" in "{example}" is no known platform, and may be an app'
        below = dict.fromkeys(_kind([name], level) for level, name in enumerate(typical[0][1:]))
        raise unclear(cause, Layout(_LEVELS), Layout((_SKIPPED_LEVEL, *below)))
    elif depth > 1 and kinds[0] == kinds[-1] == "app":
        cause = f'"{typical[0][depth - 1]}" in "{example}" may be a version, or a group of screens'
        raise unclear(cause, Layout((*kinds[:-1], "version")), Layout(tuple(kinds[:-1])))
    layout = Layout(tuple(dict.fromkeys(kinds)))
    if str(layout) not in _USUAL or len(layout.levels) < len(kinds):
        raise unclear(f'the folders of "{example}" are not in the order app/platform/version', layout)
    if odd := next((folder for folder in folders if _contradicts(folder, layout)), None):
        cause = f'most folders follow {layout}, but not "{"/".join(odd)}"'
        raise unclear(cause, *dict.fromkeys([layout, Layout(_LEVELS)]))
    if also_offered and not {"platform", "version"} & set(layout.levels):
        raise unclear(f'beside fastlane\'s screenshots, "{others[0]}" may be a screen or artwork', layout)
    return layout


def _kind(names: list[str], level: int) -> str:
    """What most of the folders at one level name. Any that are neither platform nor version count as apps."""
    if level == 0:
        platforms = sum(name in _PLATFORMS for name in names)
        versions = sum(bool(CLEAR_VERSION.fullmatch(name)) for name in names)
        enough = len(names) // 2 + 1  # At the top a tie means apps, and below it does not.
    else:
        platforms = sum(bool(_DEVICE.fullmatch(name)) for name in names)
        versions = sum(bool(re.search(r"\d", name)) for name in names)
        enough = (len(names) + 1) // 2
    return "platform" if platforms >= enough else "version" if versions >= enough else "app"


def _contradicts(folder: tuple[str, ...], layout: Layout) -> bool:
    """Whether the layout would take a platform or version for something else. A shallower one is a stray."""
    if len(folder) < len(layout.levels):
        return False
    levels = dict(zip((*layout.levels, "below"), folder, strict=False))
    has_platform, has_version = (level in layout.levels for level in _LEVELS[1:])
    return bool(
        levels.get("version") in _PLATFORMS
        or CLEAR_VERSION.fullmatch(levels.get("platform", ""))
        or (not has_platform and levels.get("below") in _PLATFORMS)
        or (not has_version and CLEAR_VERSION.fullmatch(levels.get("below", "")))
    )


def _named(levels: tuple[str, ...], folders: list[str]) -> dict[str, str]:
    return {level: folder for level, folder in zip(levels, folders, strict=True) if level != _SKIPPED_LEVEL}
