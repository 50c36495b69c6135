"""The results as Markdown."""

from collections.abc import Sequence

from harness import verdict

from features.measuring import Result

_HEADER = ("feature", "input", "peer or floor", "its script", "CLI", "its work", "Python", "HTTP", "gap")
_LEGEND = """
A ratio is the peer's time over uiscope's, so above 1 uiscope is faster. A floor does less than the feature.
CLI is the whole command, against the peer's script up to its answer. Python is a call on an open index,
against the peer's work with its model and vectors loaded. HTTP is against that work plus one /healthz.
`index` loads its model on both sides. The gap is the largest difference from the peer's numbers.
"""


def print_results(results: Sequence[Result]) -> None:
    for cells in [_HEADER, ["---"] * len(_HEADER), *map(_cells, results)]:
        print(f"| {' | '.join(cells)} |")
    print(_LEGEND)
    for result in results:
        if target := result.row.target:
            figure = result.seconds["CLI"] / (result.script if target.relative else 1)
            unit = "x its peer's time" if target.relative else " s"
            what = f"{result.row.feature}, {result.row.input}"
            verdict(what, f"{figure:.2f}{unit}", f"{target.most}{unit} or less", figure <= target.most)


def _cells(result: Result) -> list[str]:
    def ours(interface: str, theirs: float) -> str:
        seconds = result.seconds.get(interface)
        return f"{_time(seconds)}, **{_rounded(theirs / seconds)}x**" if seconds else ""

    row, gap = result.row, f"{max(result.gaps):.0e}".replace("e-0", "e-") if any(result.gaps) else "0"
    return [
        f"`{row.feature}`",
        row.input,
        ("floor: " if row.peer.function.__module__.endswith("floors") else "") + row.peer.name,
        _time(result.script),
        ours("CLI", result.script),
        _time(result.warm) if row.python or row.http else "",
        ours("Python", result.warm),
        ours("HTTP", result.warm + result.health_check),
        "" if not result.gaps else gap if result.agrees else f"DISAGREES by {gap}",
    ]


def _time(seconds: float) -> str:
    return f"{_rounded(seconds)} s" if seconds >= 0.995 else f"{_rounded(1000 * seconds)} ms"


def _rounded(number: float) -> str:
    return f"{number:.0f}" if number >= 10 else f"{number:.2g}"
