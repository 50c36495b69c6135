"""Files from the Hugging Face hub, and the hashes of weights."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from uiscope.errors import Failure
from uiscope.runtime.cache import cached, cached_bytes


class NotOnHub(Failure):
    """An error for a file that the hub says its repository does not have."""


@dataclass(frozen=True)
class HubFile:
    """A file in a repository on the hub. A pinned one has a `revision` and a `sha256`."""

    repository: str
    name: str
    revision: str | None = None
    sha256: str | None = None

    def fetch(self, verify: bool = False) -> Path:
        """The file in the hub's cache, downloaded if missing or damaged. `verify` is `file_sha256`'s."""
        # The path is cached because the hub's client is slow to import.
        path = cached(
            "downloads",
            [self.repository, self.name, self.revision, os.getenv("HF_HOME"), os.getenv("HF_HUB_CACHE")],
            lambda to: (to / "path").write_bytes(os.fsencode(self._download())),
            _existing_path,
            kept=64,
        )
        if self.sha256 and file_sha256(path, verify) != self.sha256:
            path = self._download(again=True)
            if (actual := file_sha256(path, verify)) != self.sha256:
                raise Failure(f"The download of {self} has SHA-256 {actual}, and should have {self.sha256}.")
        return path

    def __str__(self) -> str:
        return f"{self.repository}/{self.name}"

    def _download(self, again: bool = False) -> Path:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import RemoteEntryNotFoundError

        file, revision = (self.repository, self.name), self.revision
        try:
            found = None if again else try_to_load_from_cache(*file, revision=revision)
            found = found or hf_hub_download(*file, revision=revision, force_download=again)
        except RemoteEntryNotFoundError:
            found = None
        except Exception as error:  # The client lets out its HTTP library's errors, such as a proxy's.
            raise Failure(
                f"Could not download {self}: {type(error).__name__}: {error}\nRun `uiscope fetch` on a "
                "machine that reaches the model hub, and copy its $HF_HOME here."
            ) from error
        if not isinstance(found, str):  # The hub's cache also remembers that a file does not exist.
            raise NotOnHub(f"Could not download {self}: the model hub has no such file.")
        return Path(found).absolute()


def file_sha256(path: Path, verify: bool = False) -> str:
    """The hash of the file at `path`. Without `verify`, it is read again only once it has been written to."""

    def read() -> bytes:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest().encode()

    status = path.stat()
    key = [str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return (read() if verify else cached_bytes("hashes", key, read)).decode()


def _existing_path(entry: Path) -> Path:
    path = Path(os.fsdecode((entry / "path").read_bytes()))
    path.stat()  # If the hub's cache was cleared, this makes the entry a miss.
    return path
