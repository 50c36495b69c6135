"""The manual's pages, and the examples in them."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/*.md"))]
TIMINGS = ("figures.md", "scale.md", "gpu.md")

NEEDS = ("Docker", "Kubernetes", "AWS", "a cluster", "real data", "the downloads")
"""A block that starts with `# Needs ...` is not run. docs/architecture.md explains each."""

INSTALLING = re.compile(r"^(make |pip install |\. \.venv/).*", re.MULTILINE)
"""Nor are these lines: the tests run in what they made."""

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    language: str
    code: str

    @property
    def needs(self):
        return found[1] if (found := re.match(r"# Needs (.+)", self.code)) else None


def blocks(page, *languages):
    found = [Block(*parts) for parts in _BLOCK.findall(page.read_text())]
    return [block for block in found if block.language in languages]


def prose(page):
    return _BLOCK.sub("", page.read_text())


def script(page):
    """All that can be run of a page, in order, for one shell."""
    runnable = [block for block in blocks(page, "sh", "python") if not block.needs]
    return "\n".join(
        INSTALLING.sub("", block.code) if block.language == "sh" else f"python -c {shlex.quote(block.code)}"
        for block in runnable
    )
