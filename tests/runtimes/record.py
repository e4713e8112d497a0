"""record.py [VERSION]...: stops each one's hot workload until it is caught in its callback."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from harness import runtimes
from harness.stacks import staged

MOST_TRIES = 200


def record(version, folder):
    command = version.command(copy_to=folder)
    made = folder / f"{version}.json.gz"
    with staged(*command, 60_000, cwd=folder, env={"PATH": "/usr/bin"}) as stage:
        stage.process.stdin.write(b"\n")
        time.sleep(1)  # until it is compiled
        for _ in range(MOST_TRIES):
            stacks = runtimes.replayed(made, stage.pid)
            if runtimes.shows_the_callback_and_the_sleeper(stacks, version):
                return shutil.copy(made, runtimes.SNAPSHOTS)
    sys.exit(f"{version} was never seen in its callback. Its last stacks: {stacks}")


with tempfile.TemporaryDirectory() as temporary:
    for each in runtimes.VERSIONS:
        if str(each) in sys.argv or not sys.argv[1:]:
            record(each, Path(temporary))
