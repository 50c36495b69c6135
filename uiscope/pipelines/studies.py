"""Run a study, and leave its page and tables in a folder or under an `s3://` prefix.

A study only reads the indexes that it is given, and writes to `out`. `where` narrows it to some sets, as in
queries, `seed` fixes its random draws, and `ray_address` says where it runs. The rest are its flags.
"""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic

import pyarrow.parquet as pq

from uiscope.catalogue.listing import Source, open_catalogue
from uiscope.errors import Failure, InputError
from uiscope.index.manifest import read_latest
from uiscope.index.snapshot import Snapshot
from uiscope.pipelines.execution.tasks import mapper_for
from uiscope.pipelines.indexing.options import list_source
from uiscope.pipelines.indexing.set_metadata import read_metadata
from uiscope.products import OFF
from uiscope.reports import studies as pages
from uiscope.reports.page import IS_PAGE, page_file
from uiscope.reports.raters import write_raters_folder
from uiscope.storage.output import OutputFile, table_starting_with
from uiscope.storage.store import Location, Store, open_store
from uiscope.studies.classification import AUGMENTATIONS, ClassificationStudy, labels_of, study_classification
from uiscope.studies.consistency import ConsistencyStudy, study_consistency
from uiscope.studies.distances import DistanceStudy, study_distances
from uiscope.studies.ratings import RatingsStudy, study_ratings
from uiscope.studies.ratings_queries import draw_queries, read_queries
from uiscope.studies.ratings_sheet import RatingSheet, SheetSearch, make_sheet, pictured
from uiscope.studies.retrieval import RetrievalStudy, study_retrieval
from uiscope.studies.sample import Findings, Sample, StudyResult, shared_samples

RATERS_FOLDER = "raters"
_COLUMNS_TO_RECOGNISE = 3  # Later ones follow the metadata of the catalogue.


@dataclass(frozen=True)
class StudyRun(Generic[Findings]):
    """A finished study. `files` are all that was written, with `report` among them."""

    report: str
    files: list[str]
    findings: Findings


def run_classification(
    source: Location,
    out: Location,
    *,
    recipe: str = "paper",
    model: str | None = None,
    layout: str | None = None,
    indexes: Location | None = None,
    where: Sequence[str] = (),
    seed: int = 0,
    ray_address: str | None = None,
) -> StudyRun[ClassificationStudy]:
    """Table 1. Builds or updates an index for each augmentation in `indexes`, by default `out/indexes`."""
    from uiscope.pipelines.indexing.sync import index_catalogue

    catalogue, output = open_catalogue(source), _Output(out, "classification")
    home = open_store(indexes or f"{output.store.uri}/indexes")
    for store in output.store, home:
        if f"{store.uri}/".startswith(f"{catalogue.uri}/"):
            raise InputError(
                f"{store.uri} lies in the catalogue, which is only ever read. Choose another place."
            )
    _check_categories(catalogue, home, layout)
    locations = [f"{home.uri}/{augment}" for augment in AUGMENTATIONS]
    for manifest in filter(None, (read_latest(open_store(index)) for index in locations)):
        if others := manifest.sources.keys() - {catalogue.uri}:
            raise InputError(
                f"{home.uri} holds indexes of another catalogue, {min(others)}. Choose another place."
            )
    for augment, index in zip(AUGMENTATIONS, locations, strict=True):
        # Pruning is safe in indexes of the study's own, and keeps them to the catalogue as it is today.
        run = index_catalogue(
            source,
            index,
            recipe=recipe,
            model=model,
            augment=augment,
            saliency=OFF,
            layout=layout,
            prune=True,
            ray_address=ray_address,
        )
        if run.failed:
            raise Failure(f"{run.failed[0].reason} Run again: finished work is kept.")
    with mapper_for(ray_address) as mapper:
        outcome = study_classification(_samples(locations, where), seed, mapper)
    if run.rejected:
        outcome.findings.notes.append(
            f"Files left out because they are no usable screens: {len(run.rejected):,}."
        )
    return output.write(outcome, pages.render_classification)


def run_distances(
    index: Location,
    out: Location,
    *,
    where: Sequence[str] = (),
    seed: int = 0,
    ray_address: str | None = None,
) -> StudyRun[DistanceStudy]:
    """The spread of distances between the sets of `index`, as in the paper's figure 4."""
    (sample,), output = _samples([index], where), _Output(out, "distances")
    with mapper_for(ray_address) as mapper:
        outcome = study_distances(sample, seed, mapper)
    return output.write(outcome, pages.render_distances)


def run_consistency(
    index: Location,
    out: Location,
    *,
    trials: int = 10,
    where: Sequence[str] = (),
    seed: int = 0,
    ray_address: str | None = None,
) -> StudyRun[ConsistencyStudy]:
    """Figures 7 and 8, with `trials` draws for each set."""
    (sample,), output = _samples([index], where), _Output(out, "consistency")
    with mapper_for(ray_address) as mapper:
        outcome = study_consistency(sample, seed, trials, mapper)
    return output.write(outcome, pages.render_consistency)


def run_retrieval(
    indexes: Sequence[Location],
    out: Location,
    *,
    prompts: str = "default",
    where: Sequence[str] = (),
    seed: int = 0,
    ray_address: str | None = None,
) -> StudyRun[RetrievalStudy]:
    """The four quality measures, on the sets that all the indexes hold."""
    samples, output = _samples(indexes, where), _Output(out, "retrieval")
    with mapper_for(ray_address) as mapper:
        outcome = study_retrieval(samples, seed, prompts, mapper)
    return output.write(outcome, pages.render_retrieval)


def run_ratings_sheet(
    indexes: Sequence[Location],
    out: Location,
    *,
    queries: Location | int = 50,
    k: int = 5,
    own_app: bool = False,
    platform: str | None = None,
    where: Sequence[str] = (),
    seed: int = 0,
    ray_address: str | None = None,
) -> StudyRun[RatingSheet]:
    """Table 2's sheet. `queries` is a local CSV file that lists them, or how many to draw at random."""
    samples, output = _samples(indexes, where), _Output(out, "sheet")
    if any(output.holds(prefix) for prefix in ("sheet-key", f"{RATERS_FOLDER}/")):
        raise InputError(
            f"{output.store.uri} holds a sheet, whose ratings need its key. Choose another place."
        )
    album = pictured(samples)
    chosen = (
        draw_queries(queries, album, seed) if isinstance(queries, int) else read_queries(Path(queries), album)
    )
    with mapper_for(ray_address) as mapper:
        sheet = make_sheet(samples, chosen, SheetSearch(k, own_app, where, platform), seed, mapper)

    return output.write(
        sheet, pages.render_sheet, lambda draft: write_raters_folder(draft / RATERS_FOLDER, sheet.blocks)
    )


def run_ratings(key: Location, ratings: Sequence[Location], out: Location) -> StudyRun[RatingsStudy]:
    """Table 2, from a sheet's key and the raters' tables, which are local files. It needs no Ray."""
    output = _Output(out, "ratings")
    return output.write(study_ratings(Path(key), list(map(Path, ratings))), pages.render_ratings)


def _samples(indexes: Sequence[Location], where: Sequence[str]) -> list[Sample]:
    return shared_samples([Snapshot.open(index) for index in indexes], where)


def _check_categories(catalogue: Source, indexes: Store, layout: str | None) -> None:
    """Before the catalogue is embedded three times for nothing."""
    listing = list_source(catalogue, indexes, None, layout)
    rows = read_metadata(catalogue, listing, {}, prune=True).by_set if listing.metadata_key else {}
    labels_of([row.get("category") for row in rows.values()])


class _Output:
    """A study's files: `NAME.html` and `NAME-TABLE.parquet`. On disk they replace an earlier run's."""

    def __init__(self, out: Location, name: str) -> None:
        self.store, self._name = open_store(out), name
        self._on_s3 = self.store.uri.startswith("s3://")
        if self._on_s3 and (self.holds(f"{name}.html") or self.holds(f"{name}-")):
            raise InputError(f"{self.store.uri} already holds this study. Choose another prefix.")
        if not self._on_s3 and Path(self.store.uri).is_file():
            raise InputError(f"{self.store.uri} is a file. A study needs a folder to write to.")
        page_file(self.store.uri_of(f"{name}.html"))  # Refused now, and not after the study has run.

    def holds(self, prefix: str) -> bool:
        return any(file.key.startswith(prefix) for file in self.store.list())

    def write(
        self,
        outcome: StudyResult[Findings],
        render: Callable[[StudyResult[Findings]], bytes],
        add_files: Callable[[Path], None] = lambda folder: None,
    ) -> StudyRun[Findings]:
        with tempfile.TemporaryDirectory() as scratch:
            draft, report = Path(scratch), f"{self._name}.html"
            (draft / report).write_bytes(render(outcome))
            add_files(draft)
            earlier = {report: IS_PAGE}
            for name, table in outcome.tables.items():
                key = f"{self._name}-{name}.parquet"
                pq.write_table(table, draft / key)
                earlier[key] = table_starting_with(table.column_names[:_COLUMNS_TO_RECOGNISE])
            files = {file.relative_to(draft).as_posix(): file for file in sorted(draft.rglob("*.*"))}
            outputs = [OutputFile(self.store.uri_of(key), earlier.get(key, lambda _: False)) for key in files]
            for output, file in zip(outputs, files.values(), strict=True):
                output.write(file.read_bytes())
        return StudyRun(self.store.uri_of(report), [output.name for output in outputs], outcome.findings)
