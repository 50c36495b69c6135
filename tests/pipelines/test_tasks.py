import json
import os
import subprocess
import sys

SCRIPT = """
import json, os, sys, time
from argparse import Namespace
from uiscope.pipelines import tasks

def where(seconds, number):
    time.sleep(seconds)
    return number, os.getpid()

count = 4 * tasks.usable_cores() + 3
with tasks.mapper_for() as mapper:
    short = list(mapper(where, 0, range(count)))
    imported = "ray" in sys.modules
    tasks._SECONDS_ON_TRIAL = 0.05
    # An idle machine, however busy this one is.
    tasks.psutil = Namespace(cpu_times=lambda: Namespace(idle=os.cpu_count() * time.monotonic()))
    idle = list(mapper(where, 0.1, range(count)))
print(json.dumps([os.getpid(), count, short, imported, idle]))
"""


def test_short_work_starts_no_ray_and_work_that_leaves_cores_idle_moves_there_in_order():
    environment = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment)
    own, count, short, imported, idle = json.loads(printed)
    assert (short, imported) == ([[number, own] for number in range(count)], False)
    assert [number for number, _ in idle] == list(range(count))
    assert idle[0][1] == own != idle[-1][1]
