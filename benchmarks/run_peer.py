"""Run a peer or a floor in a process of its own, which imports only what that one needs.

python benchmarks/run_peer.py MODULE FUNCTION ARGUMENTS_AS_JSON {once,again}

The function sets up, and returns the work: a callable that gives a list of numbers to check, or None.
"""

import json
import sys
import time
from importlib import import_module

from features.timing import timed, typical

if __name__ == "__main__":
    module, function, arguments, how_often = sys.argv[1:]
    work = getattr(import_module(module), function)(*json.loads(arguments))
    seconds, answer = timed(work)
    answered_at = time.time()
    if how_often == "again":
        seconds = typical(lambda: timed(work)[0])
    numbers = None if answer is None else list(map(float, answer))
    print(json.dumps({"answered_at": answered_at, "warm": seconds, "numbers": numbers}))
