"""Every feature through the command line, Python and HTTP, beside its peer or its floor, as one table.

python benchmarks/bench.py [--only FEATURE...] [--keep DIR] [--seed N]

With UISCOPE_TEST_DATA, screenshots and gaze are real; without, they are drawn and made up. It exits with 1
if an answer disagrees with its peer's.
"""

import argparse
import os
import secrets
import sys
import tempfile
import time
from pathlib import Path

import harness
from features import attention, batches, indexes, queries
from features.inputs import Inputs
from features.measuring import Result, measure, measure_over_http
from features.table import print_results

FEATURES = indexes.FEATURES | queries.FEATURES | attention.FEATURES | batches.FEATURES


def main(features: list[str], inputs: Inputs) -> list[Result]:
    start, results = time.perf_counter(), []
    try:
        for row in (row for feature in features for row in FEATURES[feature](inputs)):
            print(f"{time.perf_counter() - start:4.0f} s  {row.feature}: {row.input}", file=sys.stderr)
            results.append(measure(row))
        services = measure_over_http(results, inputs.scratch / "serve.log")
    finally:  # A failure or Ctrl-C does not waste the rows before it.
        print_results(results)
    print(*services, f"Inputs: {inputs.origin}", sep="\n")
    print(f"Done in {time.perf_counter() - start:.0f} s on {os.cpu_count()} cores.")
    return results


if __name__ == "__main__":
    harness.free_blas()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--only", nargs="+", choices=FEATURES, default=list(FEATURES), metavar="FEATURE", help="%(choices)s"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build the inputs here, or use them again")
    parser.add_argument("--seed", type=int, help="of generated inputs (default: those kept, or a new one)")
    arguments, data = parser.parse_args(), os.environ.get("UISCOPE_TEST_DATA")
    with tempfile.TemporaryDirectory() as scratch:
        kept = (arguments.keep or Path(scratch, "inputs")).resolve()
        seeds = [int(folder.name.removeprefix("seed-")) for folder in kept.glob("*/seed-*")]
        seed = max(seeds, default=secrets.randbelow(10**6)) if arguments.seed is None else arguments.seed
        results = main(
            arguments.only, Inputs(kept, Path(scratch), Path(data).resolve() if data else None, seed)
        )
    sys.exit(not all(result.agrees for result in results))
