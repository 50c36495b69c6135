"""Table 2 of Park et al. (2023): people's ratings of search results, read back against the sheet's key."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from scipy import stats

from uiscope.errors import InputError
from uiscope.gaze.statistics import Effect, effect, holm
from uiscope.studies.sample import StudyResult, table_of
from uiscope.tables import name_key, read_table, tidy

CRITERIA = {
    "app_similarity": "How alike are the two apps?",
    "screen_type_similarity": "How alike are the roles of the two screens, such as login, list or settings?",
    "content_similarity": "How alike is what the two screens show?",
}
SCALE = ("not at all", "slightly", "moderately", "very", "almost the same")
"""The meanings of 1 to 5."""

_KEY_COLUMNS = ["pair", "query", "index"]
_AGREEMENT_OF_A_COPY = 10  # pairs with all three scores alike, and none that differs

_Ratings = dict[tuple[str, str], NDArray[np.float64]]
"""The three scores, by rater and pair."""


@dataclass(frozen=True)
class Score:
    """The ratings of one index's results. A rating is the mean of one rater's three scores for one pair."""

    index: str
    ratings: int
    mean: float
    sd: float | None
    app_similarity: float
    screen_type_similarity: float
    content_similarity: float


@dataclass(frozen=True)
class IndexComparison:
    """Two-sided tests of index `a` against `b`. `p_holm` and `p_by_query` are Holm-corrected.

    `u` and `p` are the paper's Mann-Whitney test over ratings. `by_query` is the difference between the
    two indexes' means for each query, and its t-test does not take ratings of one query as independent.
    """

    a: str
    b: str
    u: float
    p: float
    p_holm: float | None
    by_query: Effect | None
    p_by_query: float | None


@dataclass(frozen=True)
class RatingsStudy:
    """The findings of `study ratings score`."""

    raters: list[str]
    pairs: int
    rated_pairs: int
    table: list[Score]
    comparisons: list[IndexComparison]
    notes: list[str]


def study_ratings(key_file: Path, files: Sequence[Path]) -> StudyResult[RatingsStudy]:
    """Score the raters' `files` by `key_file`. A pair that several indexes found counts for each of them."""
    key = _read_key(key_file)
    finders: dict[str, list[dict[str, str]]] = {}
    for row in key:
        finders.setdefault(row["pair"], []).append(row)
    ratings = _read_ratings(files, set(finders), key_file)
    rows = pa.Table.from_pylist(
        [
            found | {"rater": rater, "score": scores.mean()} | dict(zip(CRITERIA, scores, strict=True))
            for (rater, pair), scores in ratings.items()
            for found in finders[pair]
        ]
    )
    indexes = list(dict.fromkeys(row["index"] for row in key))
    owner = np.array(rows["index"].to_pylist())
    by_index = {index: rows.filter(owner == index) for index in indexes if index in owner}
    table = [_score(index, own) for index, own in by_index.items()]
    rated = len({pair for _, pair in ratings})
    notes = [f"No result of {index} has been rated." for index in indexes if index not in by_index]
    if rated < len(finders):
        notes.append(f"Pairs that nobody has rated, which are left out: {len(finders) - rated:,}.")
    raters = sorted({rater for rater, _ in ratings})
    findings = RatingsStudy(raters, len(finders), rated, table, _compare(by_index), notes)
    return StudyResult(findings, {"summary": table_of(table), "scores": rows})


def _read_key(file: Path) -> list[dict[str, str]]:
    try:
        with file.open("rb") as opened:
            return pq.read_table(opened, columns=_KEY_COLUMNS).to_pylist()
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror or error}.") from error
    except pa.ArrowException as error:
        raise InputError(f"{file} is not the key that `uiscope study ratings sheet` wrote.") from error


def _read_ratings(files: Sequence[Path], pairs: set[str], key_file: Path) -> _Ratings:
    """Each file is one rater's, unless it has a `rater` column. Rows with no score are not rated yet."""
    ratings: _Ratings = {}
    spellings: dict[str, str] = {}
    for file in files:
        table = read_table(file, ["pair", *CRITERIA])
        scores = np.column_stack([table.numbers(name, blanks=True) for name in CRITERIA])
        for row in np.flatnonzero(~np.isnan(scores).all(axis=1)).tolist():
            pair = (typed := table.columns["pair"][row]).upper()
            rater = os.path.relpath(file)
            if "rater" in table.columns:
                rater = tidy(table.columns["rater"][row])
                rater = spellings.setdefault(name_key(rater), rater)
            if pair not in pairs:
                raise table.error(row, f'"{typed}" is no pair of {key_file}; it may be from another sheet')
            for name, score in zip(CRITERIA, scores[row], strict=True):
                if score not in range(1, len(SCALE) + 1):
                    given = f'"{cell}"' if (cell := table.columns[name][row]) else "empty"
                    need = f"must be a whole number from 1 to {len(SCALE)}"
                    raise table.error(row, f"{name} is {given}, and {need}")
            if not rater:
                raise table.error(row, "rater is empty")
            if (rater, pair) in ratings:
                raise table.error(row, f"{rater} has rated {pair} already")
            ratings[rater, pair] = scores[row]
    if not ratings:
        raise InputError(f"There are no ratings yet in {', '.join(map(str, files))}.")
    _refuse_copies(ratings, named=set(spellings.values()))
    return {each: ratings[each] for each in sorted(ratings)}


def _refuse_copies(ratings: _Ratings, named: set[str]) -> None:
    """A file's name is no proof of another rater: it may be a copy, or the same work saved half done."""
    by_rater: dict[str, dict[str, list[float]]] = {}
    for (rater, pair), scores in ratings.items():
        by_rater.setdefault(rater, {})[pair] = scores.tolist()
    for (a, of_a), (b, of_b) in combinations(by_rater.items(), 2):
        shared = of_a.keys() & of_b.keys()
        agree = len(shared) >= _AGREEMENT_OF_A_COPY and all(of_a[pair] == of_b[pair] for pair in shared)
        if (agree or of_a == of_b) and not {a, b} <= named:
            raise InputError(
                f"{a} and {b} give the same scores to every pair that both rate, so one looks like a copy. "
                "Leave it out, or if they are two people's, name each in a rater column."
            )


def _score(index: str, rows: pa.Table) -> Score:
    scores = rows["score"].to_numpy()
    sd = float(scores.std(ddof=1)) if len(scores) > 1 else None
    criteria = {name: float(rows[name].to_numpy().mean()) for name in CRITERIA}
    return Score(index, len(scores), float(scores.mean()), sd, **criteria)


def _compare(by_index: dict[str, pa.Table]) -> list[IndexComparison]:
    pairs = list(combinations(by_index, 2))
    tests = [stats.mannwhitneyu(by_index[a]["score"], by_index[b]["score"]) for a, b in pairs]
    # Where every rating is the same, there is no evidence of a difference.
    p_values = [float(np.nan_to_num(test.pvalue, nan=1.0)) for test in tests]
    means = {index: _means_by_query(rows) for index, rows in by_index.items()}
    effects = [effect([means[a][q] - means[b].get(q, np.nan) for q in means[a]]) for a, b in pairs]
    by_query = holm([each.p if each else None for each in effects])
    rows = zip(pairs, tests, p_values, holm(p_values), effects, by_query, strict=True)
    return [IndexComparison(a, b, float(test.statistic), *results) for (a, b), test, *results in rows]


def _means_by_query(rows: pa.Table) -> dict[str, float]:
    means = rows.group_by("query", use_threads=False).aggregate([("score", "mean")])
    return dict(zip(means["query"].to_pylist(), means["score_mean"].to_pylist(), strict=True))
