"""Find an index's last readable state when its latest manifest is damaged."""

from dataclasses import replace

from uiscope.errors import Failure
from uiscope.index.manifest import (
    TOMBSTONE,
    DamagedManifest,
    Manifest,
    latest_number,
    manifest_key,
    read_if_sound,
    require_latest,
)
from uiscope.storage.store import Store


def latest_or_stand_in(store: Store) -> Manifest:
    """The latest manifest. If that is damaged, the last sound one under its number, with no commit id."""
    try:
        return require_latest(store)
    except DamagedManifest:
        number = latest_number(store)
    sizes = {file.key: file.size for file in store.list("manifests")}
    earlier = range(number, max(0, number - len(sizes)), -1)
    sound = next(filter(None, (read_if_sound(store, each) for each in earlier)), None)
    if sound is None:
        raise Failure(
            f"No snapshot of {store.uri} can be read. Restore {manifest_key(number)} from a copy, "
            "or index the catalogue into a new folder."
        )
    # The damaged commit may have been a `gc`, which expired snapshots that `sound` still counts as kept.
    expired = (n for n in range(sound.oldest, sound.number) if sizes.get(manifest_key(n)) == len(TOMBSTONE))
    return replace(sound, number=number, commit_id="", oldest=max(expired, default=sound.oldest - 1) + 1)
