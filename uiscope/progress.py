"""A progress bar on stderr, with rate and time left."""

import sys

from tqdm import tqdm


def progress_bar(label: str, total: int, unit: str) -> tqdm:
    """A bar named `label`, to `total` of `unit`. Redrawn often on a terminal, and rarely in a log."""
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        desc=label, total=total, unit=f" {unit}", mininterval=interval, maxinterval=interval, smoothing=0.1
    )
