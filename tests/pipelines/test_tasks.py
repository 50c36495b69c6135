import json
import os
import subprocess
import sys

SCRIPT = """
import json, os, sys
from uiscope.pipelines.execution import tasks

def where(_, number):
    return number, os.getpid()

tasks.MOST_TASKS_ON_THREADS, tasks.usable_cores = 5, lambda: 2
with tasks.mapper_for() as mapper, tasks.mapper_for(holds_gil=False) as solver:
    on_threads = [*mapper(where, None, range(5)), *solver(where, None, range(5, 20))]
    imported = "ray" in sys.modules
    large = list(mapper(where, None, range(6)))
print(json.dumps([os.getpid(), on_threads, imported, large]))
"""


def test_only_large_work_that_holds_the_gil_starts_ray_and_all_of_it_runs_there_in_order():
    environment = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment)
    own, on_threads, imported, large = json.loads(printed)
    assert (on_threads, imported) == ([[number, own] for number in range(20)], False)
    assert [number for number, _ in large] == list(range(6))
    assert own not in {process for _, process in large}
