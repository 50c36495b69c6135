"""Set ids, `app/platform/version`, and the order of versions."""

import re
import unicodedata
from collections.abc import Collection
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

UNKNOWN_PLATFORM = "unknown"
UNKNOWN_VERSION = "0"

# Unlike any app's name, of which some are numbers.
CLEAR_VERSION = re.compile(r"v\d+|v?\d+[._-]\d.*|(release|rel|version|build)[-_ ]?v?\d.*")

# After a number, a word that is listed nowhere here marks a pre-release too, as in Semantic Versioning.
_PRE_RELEASES = ("snapshot", "nightly", "canary", "dev", "alpha", "beta", "milestone", "pre", "preview", "rc")
_SHORT_FORMS = {"a": "alpha", "b": "beta", "m": "milestone"}
_AFTER_RELEASE = re.compile(
    r"[a-z]|(hot|bug)?fix(e[sd])?|hf|patch(ed)?|post|sp|rev(ision)?|update[ds]?|build|final|release|stable|ga"
)
_NEWEST = ("latest", "current", "main", "master", "trunk", "head")
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:end]: at for at, name in enumerate(_MONTHS.split(), 1) for end in (3, 4, None)}
_BEFORE_RELEASE, _RELEASE, _WORD, _NUMBER = range(4)


class SetId(NamedTuple):
    """A set's id, which reads `app/platform/version`."""

    app: str
    platform: str
    version: str

    @classmethod
    def of(cls, app: str, platform: str = "", version: str = "") -> "SetId":
        """The id for names as people write them."""
        return cls(fold(app), fold(platform) or UNKNOWN_PLATFORM, fold(version) or UNKNOWN_VERSION)

    def __str__(self) -> str:
        return "/".join(self)


def fold(name: str) -> str:
    """Names that differ only in case, outer spaces or Unicode composition are one name."""
    return unicodedata.normalize("NFC", name.strip().lower())


def version_order(version: str) -> tuple[object, ...]:
    """A key to sort `version`: 1.9 < v1.10-beta2 < 1.10 < 1.10 (7) < 1.10-hotfix < release-1.10.1."""
    release, _, build = version.replace("(", "+").partition("+")
    release = _spelled_date(release) or _number_first(release)
    release = re.sub(r"(?<=[0-9])[-_.]?([abm])\.?(?=[0-9]+$)", lambda short: _SHORT_FORMS[short[1]], release)
    return version in _NEWEST, _parts(release), _parts(build), version


def _spelled_date(text: str) -> str | None:
    """`5 march 2024` and `mar-5-2024` are `2024-3-5`."""
    words = _words(text)
    years = [word for word in words if re.fullmatch(r"(19|20)[0-9]{2}", word)]
    months = [str(_MONTH_NUMBERS[word]) for word in words if word in _MONTH_NUMBERS]
    days = [word for word in words if re.fullmatch(r"[0-9]{1,2}", word)]
    is_date = len(years) == len(months) == 1 and len(days) <= 1
    return "-".join([*years, *months, *days]) if is_date else None


def _number_first(text: str) -> str:
    """Drop a label before the number, as in `release-3.0`. `beta-3.0` is `3.0-beta`."""
    number = re.match("[0-9]", text) or re.search(r"[0-9]+\.[0-9]", text) or re.search("[0-9]", text)
    start = number.start() if number else 0
    return "-".join([text[start:], *(word for word in _words(text[:start]) if word in _PRE_RELEASES)])


def _words(text: str) -> list[str]:
    return re.findall(r"[0-9]+|[^\W0-9_]+", text)


def _parts(text: str) -> list[tuple[int, int, str]]:
    parts: list[tuple[int, int, str]] = []
    for word in [*_words(text), ""]:
        if word.isascii() and word.isdigit():
            parts.append((_NUMBER, int(word), ""))
            continue
        while parts and parts[-1] == (_NUMBER, 0, ""):  # 2.0.0-beta comes before 2.0.
            parts.pop()
        if not word:
            parts.append((_RELEASE, 0, ""))
        elif word in _PRE_RELEASES:
            parts.append((_BEFORE_RELEASE, _PRE_RELEASES.index(word), ""))
        else:
            is_later = not text[:1].isdigit() or _AFTER_RELEASE.fullmatch(word)
            parts.append((_WORD if is_later else _BEFORE_RELEASE, -1, word))
    return parts


def misordered_dates(versions: Collection[str]) -> tuple[str, str] | None:
    """Two `versions`, dates with the year last, that `version_order` may misorder, if there are any.

    Nothing tells whether 01-02-2024 is in January or February, so no order would be safe.
    """
    found = {it: re.fullmatch(r"([0-3]?[0-9])[-._]([0-3]?[0-9])[-._](20[0-9]{2})", it) for it in versions}
    dates = {version: tuple(map(int, match.groups())) for version, match in found.items() if match}
    if len(dates) < len(versions) or not all(map(all, dates.values())):
        return None
    for day, month in (0, 1), (1, 0):
        if all(date[month] <= 12 for date in dates.values()):
            for older, newer in pairwise(sorted(dates, key=version_order)):
                if itemgetter(2, month, day)(dates[older]) > itemgetter(2, month, day)(dates[newer]):
                    return older, newer
    return None
