"""Commits: each creates the next manifest with a create-only write, so that racing writers lose nothing."""

import json
import random
import re
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TypeVar

from uiscope.encoding.recipe import Recipe
from uiscope.errors import Failure, InputError
from uiscope.fanout import Result
from uiscope.ids import SetId
from uiscope.index.condemned import lost_since
from uiscope.index.manifest import (
    Manifest,
    SetEntry,
    latest_number,
    manifest_key,
    projection_key,
    read_latest,
    require_latest,
)
from uiscope.index.ownership import foreign_files
from uiscope.storage.store import Missing, StorageFault, Store

_ATTEMPTS = 30
_RESTARTS = 12
_Base = TypeVar("_Base", bound=Manifest | None)
_PROBE = "probes/create-only"
_HARMLESS = re.compile(rf"{_PROBE}|projections/[0-9a-f]{{16}}|(.*/)?\..*")
"""Besides parts, what may lie where a new index is made: a crashed first run's files, and hidden ones."""


@dataclass(frozen=True)
class SetChange:
    """A change to one set, `before` to `after`, where None is absent. `files` are the parts it needs."""

    id: SetId
    before: SetEntry | None
    after: SetEntry | None
    files: frozenset[str] = frozenset()

    @property
    def brings_screens(self) -> bool:
        """Whether the set is new or has other content, as against other stamps or metadata."""
        return self.after is not None and (self.before is None or self.before.digest != self.after.digest)


def open_for_writing(store: Store) -> Manifest | None:
    """The latest manifest, or None where a new index may be made."""
    if manifest := read_latest(store):
        return manifest
    keys = (file.key for file in store.list() if not _HARMLESS.fullmatch(file.key))
    foreign = next(foreign_files(store, keys), None)
    if foreign and not (manifest := read_latest(store)):  # Another first run may just have committed.
        raise InputError(f"{store.uri} is not an index and not empty (it has {foreign}). Name a new folder.")
    return manifest


def commit(
    store: Store,
    recipe: Recipe,
    command: str,
    change: Callable[[Manifest], Manifest],
    read_base: Callable[[Store], Manifest | None] = read_latest,
) -> Manifest:
    """Commit `change(latest)`, calling it again after each lost race. No change commits nothing."""
    for attempt in range(_ATTEMPTS):
        base = read_base(store) or Manifest(recipe)
        check_same_recipe(store, base.recipe, recipe)
        changed = change(base)
        if changed == base and base.commit_id:
            return base
        check_create_only(store)
        if not base.number and recipe.projection:
            store.create(projection_key(recipe.projection.digest), recipe.projection.to_bytes())
        manifest = replace(
            changed,
            number=base.number + 1,
            commit_id=secrets.token_hex(16),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            command=command,
        )
        if _create(store, manifest):
            return manifest
        time.sleep(random.uniform(0, 0.02 * (attempt + 1)))
    raise Failure(f"Other writers kept winning the commit to {store.uri}. Run again: finished work is kept.")


def retry_on_conflict(
    store: Store, first: _Base, attempt: Callable[[_Base | Manifest], Result | None]
) -> Result:
    """Call `attempt` on the manifest `first`, and again on the latest while another writer gets in its way.

    It tells of that by returning None, or by missing a file of a snapshot that is no longer the latest.
    """
    base: _Base | Manifest = first
    for _ in range(_RESTARTS):
        try:
            if (result := attempt(base)) is not None:
                return result
        except Missing:
            if latest_number(store) == (base.number if isinstance(base, Manifest) else 0):
                raise
        base = require_latest(store)
    raise Failure(f"Other writers kept changing {store.uri}. Run again: finished work is kept.")


def apply_changes(
    store: Store, started: Manifest, latest: Manifest, changes: Sequence[SetChange]
) -> Manifest:
    """`latest` with the `changes` that still stand: their set, exclusions and files are as at `started`."""
    lost = lost_since(store, started, latest, {file for change in changes for file in change.files})
    sets = dict(latest.sets)
    for change in changes:
        barred = change.after is not None and latest.excludes(change.id, change.after.digest)
        if sets.get(change.id) == change.before and not barred and lost.isdisjoint(change.files):
            sets.pop(change.id, None)
            if change.after:
                sets[change.id] = change.after
    return replace(latest, sets=sets)


def check_create_only(store: Store) -> None:
    """Refuse a `store` that ignores create-only writes, on which racing commits would erase each other."""
    if store.create(_PROBE, b"probe") and store.create(_PROBE, b"probe"):
        raise Failure(
            f"{store.uri} ignores create-only writes (If-None-Match), so it cannot hold an index safely."
        )


def check_same_recipe(store: Store, stored: Recipe, wanted: Recipe) -> None:
    """Refuse a `wanted` recipe whose vectors cannot meet those of the `stored` one."""
    if stored.digest != wanted.digest:
        raise recipe_clash(store, stored, _describe(wanted))


def recipe_clash(store: Store, stored: Recipe, wanted: str) -> InputError:
    """The error for mixing the `stored` recipe with what `wanted` describes."""
    return InputError(
        f"{store.uri} holds {_describe(stored)}, and cannot mix it with {wanted}. Leave out --recipe, "
        "--model and --augment to use the index's own, or rebuild into a new one: "
        "uiscope index SOURCE NEW_INDEX ..."
    )


def _describe(recipe: Recipe) -> str:
    if recipe.model is None:
        return f"imported vectors of {recipe.dim} dimensions"
    return f"the recipe {recipe.name} ({recipe.model}, {recipe.augment}, {recipe.digest})"


def _create(store: Store, manifest: Manifest) -> bool:
    key, fault = manifest_key(manifest.number), None
    try:
        if store.create(key, manifest.to_bytes()):
            return True
    except StorageFault as error:
        fault = error
    # A refusal or a timeout may be the answer to a retry of a write that went through.
    try:
        return json.loads(store.read(key)).get("commit_id") == manifest.commit_id
    except Missing:
        if fault:
            raise fault from None
        return False
