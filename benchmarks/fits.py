"""How often `fits` accepts a set's own screens, and refuses other apps' and recoloured ones.

Also how drafts rank beside their originals, and how often a screen is called an outlier.

python benchmarks/fits.py INDEX [--projection own|held-out|none]

INDEX is of a local catalogue. Recoloured screens are embedded on the first run, and cached.
"""

import argparse
import hashlib
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import restyles
from numpy.typing import NDArray
from projection_fit import fit_projection
from recipes import FOLDS, Catalogue

from uiscope.cli.printing import print_table
from uiscope.consistency.likeness import OtherApps
from uiscope.consistency.outliers import outliers
from uiscope.consistency.ranking import ranks, scores
from uiscope.consistency.reference import Reference
from uiscope.consistency.verdict import FEWEST_SCREENS, Judge
from uiscope.encoding.projection import Projection
from uiscope.encoding.prompts import CATEGORIES, label_embeddings
from uiscope.ids import SetId
from uiscope.imaging.decode import decode_file
from uiscope.imaging.palette import palette
from uiscope.index.manifest import SetEntry
from uiscope.index.snapshot import Snapshot, newest
from uiscope.queries.consistency import palettes
from uiscope.queries.peers import one_set_per_app, other_apps
from uiscope.queries.query_screens import indexed_query, new_query
from uiscope.runtime.cache import cache_root

SMALLEST_SET = 8
LEFT_OUT = 16
RESTYLED = 8
RESTYLES_PER_SCREEN = 3
INTRUDERS = 6
NEAR_DUPLICATE = 0.95  # A cosine of raw embeddings.
VISIBLE = 0.002  # A share of pixels.
GATE = 10
GATE_RUNS = 20
LARGE_SET = 32
DARK = "dark mode"
RESAVED = "resaved"

Rates = dict[str, dict[SetId, list[bool]]]
"""For each measure and set, the outcomes of its trials."""


@dataclass(frozen=True)
class Screens:
    vectors: NDArray[np.float32]
    palettes: NDArray[np.float32]

    def take(self, rows: Sequence[int]) -> "Screens":
        return Screens(self.vectors[rows], self.palettes[rows])


_loaded: dict[SetId, Screens] = {}  # With raw embeddings, which serve every projection.


@dataclass(frozen=True)
class Restyled:
    row: int
    kind: str
    visible: bool
    embedding: NDArray[np.float32]
    palette: NDArray[np.float32]


def generator(entry: SetEntry) -> np.random.Generator:
    return np.random.default_rng(list(str(entry.id).encode()))


def restyled(snapshot: Snapshot, entry: SetEntry) -> list[Restyled]:
    """Recoloured files of the set's first left-out screens, through the path that drafts take."""
    code = Path(restyles.__file__).read_text()
    key = hashlib.sha256(f"{snapshot.recipe.embedding_digest}{entry.id}{entry.digest}{code}".encode())
    file = cache_root() / "benchmarks/fits" / key.hexdigest()[:32]
    file.parent.mkdir(parents=True, exist_ok=True)
    if not file.exists():
        random, screens, kinds = generator(entry), snapshot.screens(entry), list(restyles.RESTYLES)
        rows = random.permutation(entry.screens)[:RESTYLED].tolist()
        originals = {row: decode_file(Path(screens[row].uri)) for row in rows}
        brand, cases, files = restyles.brand_hue(originals.values()), [], []
        for row, pixels in originals.items():
            for kind in random.permutation(kinds)[:RESTYLES_PER_SCREEN].tolist():
                new = restyles.RESTYLES[kind](pixels, brand, random)
                cases.append((row, kind, restyles.changed_share(pixels, new) > VISIBLE))
                files.append((kind, cv2.imencode(".bmp", new[..., ::-1])[1].tobytes()))
        for row in rows[:2]:
            cases.append((row, RESAVED, False))
            files.append(
                (RESAVED, cv2.imencode(".bmp", restyles.resave(originals[row])[..., ::-1])[1].tobytes())
            )
        drafts = new_query(snapshot, "restyled", files, entry.id.platform)
        made = zip(cases, drafts.embeddings, drafts.thumbnails(range(len(files))), strict=True)
        file.write_bytes(pickle.dumps([(*case, embedding, small.jpeg) for case, embedding, small in made]))
    return [Restyled(*case, palette(jpeg)) for *case, jpeg in pickle.loads(file.read_bytes())]


class Trials:
    """The verdicts on one set. Each trial takes some screens out, with their near-duplicates."""

    def __init__(self, snapshot: Snapshot, entry: SetEntry, strangers: list[SetEntry], rates: Rates) -> None:
        self.snapshot, self.entry, self.rates = snapshot, entry, rates
        self.strangers = [other for other in strangers if other.id.app != entry.id.app]
        self.random = generator(entry)
        self.rows = self.random.permutation(entry.screens)[:LEFT_OUT].tolist()
        subject = indexed_query(snapshot, entry)
        self.own = self.screens(entry, range(entry.screens))
        self.near = subject.embeddings @ subject.embeddings.T > NEAR_DUPLICATE
        self.others = other_apps(snapshot, subject)
        self.restyled = restyled(snapshot, entry)

    def run(self) -> None:
        whole, alone = self.judge([]), replace(self.others, samples=[])
        for case in self.restyled:
            if case.visible and case.kind != DARK:
                self.record(f"refused: {case.kind}, original in the set", whole, self.draft(case), False)
        for row in self.rows:
            judge, own, intruders = self.judge([row]), self.own.take([row]), self.intruders()
            lonely = self.judge([row], alone)
            for label, each in (("", judge), (", no other app in the index", lonely)):
                self.record(f"accepted: own{label}", each, own, True)
                self.record(f"refused: other apps'{label}", each, intruders, False)
            for intruder in intruders.vectors[:1]:
                found = outliers(np.vstack([self.own.vectors, intruder]), self.others.centred)[-1]
                self.tally("outlier: another app's screen, put in the set", found)
            for case in (case for case in self.restyled if case.row == row):
                self.record_restyle(judge, case)
            if self.entry.screens >= LARGE_SET:
                for size in (7, 15, None):
                    cut, label = self.judge([row], size=size), f"large sets cut to {size or 'all'}"
                    self.record(f"{label}: own accepted", cut, own, True)
                    self.record(f"{label}: other apps' refused", cut, intruders, False)
        self.tally("outlier: sets that have any", outliers(self.own.vectors, self.others.centred).any())
        self.run_gates()

    def run_gates(self) -> None:
        for _ in range(GATE_RUNS if self.entry.screens >= GATE + SMALLEST_SET else 0):
            rows = self.random.permutation(self.entry.screens)[:GATE].tolist()
            if len(self.kept(rows)) >= SMALLEST_SET:
                passed = all(fit(self.judge(rows), self.own.take(rows)))
                self.tally(f"gate of {GATE}: whole runs of own screens passed", passed)

    def record_restyle(self, judge: Judge | None, case: Restyled) -> None:
        draft = self.draft(case)
        if case.kind == DARK:
            self.record(f"accepted: {DARK}", judge, draft, True)
            return
        if case.kind == RESAVED:
            self.tally("rank: a resaved screen ties with its original", self.ranks(judge, case) == [1, 1])
            return
        self.record(f"refused: {case.kind}, unchanged screens too", judge, draft, False)
        if case.visible:
            self.record(f"refused: {case.kind}", judge, draft, False)
            self.record("refused: any recolouring", judge, draft, False)
            self.tally("rank: a recoloured screen beats its original", self.ranks(judge, case) == [2, 1])

    def ranks(self, judge: Judge | None, case: Restyled) -> list[int] | None:
        """Of the original, and of its restyled copy."""
        if judge is None:
            return None
        original, copy = self.own.take([case.row]), self.draft(case)
        vectors = np.vstack([original.vectors, copy.vectors])
        verdicts = judge.judge(vectors, np.vstack([original.palettes, copy.palettes]))
        merits = scores(vectors, judge.likeness.reference.vectors, [it.clash.size for it in verdicts])
        return ranks(merits, [bool(it.reasons) for it in verdicts])

    def record(self, measure: str, judge: Judge | None, drafts: Screens, right: bool) -> None:
        self.tally(measure, *(fits is right for fits in fit(judge, drafts)))

    def tally(self, measure: str, *outcomes: bool) -> None:
        self.rates[measure][self.entry.id] += outcomes

    def judge(
        self, out: Sequence[int], others: OtherApps | None = None, size: int | None = None
    ) -> Judge | None:
        kept = self.kept(out)
        screens = self.own.take(self.random.permutation(kept)[:size] if size else kept)
        reference = Reference.of(screens.vectors)
        if reference.distinct < FEWEST_SCREENS:
            return None
        return Judge(reference, others or self.others, lambda rows: screens.palettes[rows])

    def kept(self, out: Sequence[int]) -> list[int]:
        return np.flatnonzero(~self.near[out].any(axis=0)).tolist()

    def screens(self, entry: SetEntry, rows: Sequence[int]) -> Screens:
        if entry.id not in _loaded:
            subject = indexed_query(self.snapshot, entry)
            _loaded[entry.id] = Screens(subject.embeddings, palettes(subject, range(entry.screens)))
        raw = _loaded[entry.id].take(rows)
        return replace(raw, vectors=self.snapshot.recipe.project(raw.vectors))

    def draft(self, case: Restyled) -> Screens:
        return Screens(self.snapshot.recipe.project(case.embedding[None]), case.palette[None])

    def intruders(self) -> Screens:
        picks = [
            self.screens(self.strangers[number], [self.random.integers(self.strangers[number].screens)])
            for number in self.random.integers(len(self.strangers), size=INTRUDERS)
        ]
        return Screens(np.vstack([p.vectors for p in picks]), np.vstack([p.palettes for p in picks]))


def fit(judge: Judge | None, drafts: Screens) -> list[bool | None]:
    """None where the set is too small, which counts as wrong either way."""
    if judge is None:
        return [None] * len(drafts.vectors)
    return [not verdict.reasons for verdict in judge.judge(drafts.vectors, drafts.palettes)]


def held_out(snapshot: Snapshot) -> Iterator[tuple[Snapshot, list[SetEntry]]]:
    """For each fold of apps, the index under a projection fitted on the other folds, and the fold's sets."""
    apps, raw = [entry.id.app for entry in snapshot.sets], snapshot.raw_embeddings
    weights = Catalogue(raw, apps, [None] * len(apps)).weights
    labels = label_embeddings(snapshot.recipe, CATEGORIES)
    folds = np.unique(apps, return_inverse=True)[1] % FOLDS
    for fold in range(FOLDS):
        training = np.repeat(folds != fold, raw.sizes)
        projection = fit_projection(raw.vectors[training], weights[training], labels)
        yield reprojected(snapshot, projection), [snapshot.sets[i] for i in np.flatnonzero(folds == fold)]


def reprojected(snapshot: Snapshot, projection: Projection | None) -> Snapshot:
    return Snapshot(
        snapshot.store, replace(snapshot.manifest, recipe=replace(snapshot.recipe, projection=projection))
    )


def measure(parts: Iterable[tuple[Snapshot, list[SetEntry]]]) -> Rates:
    rates: Rates = defaultdict(lambda: defaultdict(list))
    for snapshot, entries in parts:
        calibrating = {entry.id.app for entry in one_set_per_app(newest(snapshot.sets))}
        strangers = [entry for entry in entries if entry.id.app not in calibrating]
        if len({entry.id.app for entry in strangers}) < 2:  # A small index calibrates on all its apps.
            strangers = entries
        for entry in entries:
            if entry.screens >= SMALLEST_SET:
                Trials(snapshot, entry, strangers, rates).run()
    return rates


def print_rates(rates: Rates) -> None:
    """Each set weighs the same. The interval is bootstrapped over apps."""
    rows, random = [], np.random.default_rng(0)
    for name, by_set in sorted(rates.items()):
        means = np.array([np.mean(outcomes) for outcomes in by_set.values()])
        apps, numbers = np.unique([set_id.app for set_id in by_set], return_inverse=True)
        draws = random.multinomial(len(apps), np.full(len(apps), 1 / len(apps)), 2000)[:, numbers]
        low, high = np.quantile(draws @ means / draws.sum(axis=1), [0.025, 0.975])
        rows.append(
            [
                name,
                f"{means.mean():.3f}",
                f"{low:.2f} to {high:.2f}",
                len(means),
                sum(map(len, by_set.values())),
            ]
        )
    print_table(["measure", "share", "95% interval", "sets", "trials"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("index")
    parser.add_argument(
        "--projection",
        choices=["own", "held-out", "none"],
        default="own",
        help="held-out fits it again without the apps being judged, in five folds",
    )
    arguments = parser.parse_args()
    snapshot = Snapshot.open(arguments.index)
    if arguments.projection == "none":
        snapshot = reprojected(snapshot, None)
    print_rates(
        measure(held_out(snapshot) if arguments.projection == "held-out" else [(snapshot, snapshot.sets)])
    )


if __name__ == "__main__":
    main()
