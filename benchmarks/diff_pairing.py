"""How often `diff` pairs the right screens, and leaves unrelated ones apart, on an index of real apps.

python benchmarks/diff_pairing.py INDEX
"""

import random
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import PurePosixPath

import cv2

from uiscope.index.snapshot import Snapshot
from uiscope.queries.diff import diff
from uiscope.queries.query_screens import QueryScreens, indexed_query

MOST_SCREENS = 40
NO_DESCRIPTION = re.compile(r"screen(shot)?s?|shot|image|img|phone|android|en.us|[\W\d_]")


def description(name: str) -> str:
    """What a file's name says of its screen, if anything: `004-settings.png` gives `settings`."""
    return NO_DESCRIPTION.sub("", PurePosixPath(name).stem.lower())


def anonymous(subject: QueryScreens, rows: Sequence[int], side: str) -> QueryScreens:
    """Those rows, under names that give nothing away but the row."""
    return replace(
        subject,
        screens=[f"{side}{row}" for row in rows],
        embeddings=subject.embeddings[list(rows)],
        vectors=subject.vectors[list(rows)],
        read=lambda product, chosen: subject.read(product, [rows[at] for at in chosen]),
        entry=None,
    )


def paired(
    snapshot: Snapshot, a: QueryScreens, b: QueryScreens, lacking: Sequence[int] = (-1, -1)
) -> dict[int, int]:
    """Rows of `a` to rows of `b`, when each side lacks one row."""
    sides = [
        anonymous(subject, [row for row in range(len(subject.screens)) if row != lacked], side)
        for subject, lacked, side in zip((a, b), lacking, "ab", strict=True)
    ]
    answer = diff(snapshot, *sides)
    return {int(pair.a[1:]): int(pair.b[1:]) for pair in (*answer.changed, *answer.unchanged)}


def described(subject: QueryScreens) -> dict[str, int]:
    words = list(map(description, subject.screens))
    return {word: row for row, word in enumerate(words) if len(word) > 3 and words.count(word) == 1}


def measure(snapshot: Snapshot, subjects: Sequence[QueryScreens]) -> None:
    chance = random.Random(0)
    outcomes = defaultdict(list)
    for old, new in pairwise(subjects):
        if old.name.rpartition("/")[0] == new.name.rpartition("/")[0]:
            found, before, after = paired(snapshot, old, new), described(old), described(new)
            named = diff(snapshot, old, new)
            by_name = {pair.a: pair.b for pair in (*named.changed, *named.unchanged)}
            for word in before.keys() & after.keys():
                outcomes["namesakes under their own names: paired"].append(
                    by_name.get(old.screens[before[word]]) == new.screens[after[word]]
                )
                partner = found.get(before[word])
                outcomes["namesakes in two versions: paired"].append(partner == after[word])
                outcomes["namesakes in two versions: paired with another"].append(
                    partner not in (None, after[word])
                )
    for subject in subjects:
        other = chance.choice([it for it in subjects if it.name.split("/")[0] != subject.name.split("/")[0]])
        found = paired(snapshot, subject, other)
        outcomes["screens of two apps: paired"] += [
            at < len(found) for at in range(min(len(subject.screens), len(other.screens)))
        ]
        if len(subject.screens) > 3:
            gained, lost = chance.sample(range(len(subject.screens)), 2)
            outcomes["one screen swapped for another of its set: paired"].append(
                lost in paired(snapshot, subject, subject, (gained, lost))
            )
    for name, results in outcomes.items():
        print(f"{name}: {sum(results)} of {len(results)} ({sum(results) / len(results):.1%})")


def main() -> None:
    cv2.setNumThreads(1)
    snapshot = Snapshot.open(sys.argv[1])
    measure(snapshot, [indexed_query(snapshot, it) for it in snapshot.sets if it.screens <= MOST_SCREENS])


if __name__ == "__main__":
    main()
