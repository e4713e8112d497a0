"""Running perfbpf. Every profile that passes through here is held to the published schema."""

import functools
import json
import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import jsonschema

from .paths import PERFBPF, SCHEMA
from .processes import TIMEOUT_S, read_line, run, spawn
from .truth import await_writes

WINDOW_OPEN = "perfbpf: profiling"


class Profile(dict):
    """The JSON document, with the `stdout`, `stderr` and exit `status` of the run that made it."""

    stdout = stderr = status = None
    profiler = None  # the running perfbpf, inside a `profiling` block

    def process(self, pid):
        (row,) = [row for row in self["processes"] if row["pid"] == pid]
        return row

    @property
    def text(self):
        return json.dumps(self)

    def view(self, name="details"):
        return run(PERFBPF, "report", "-", "--view", name, input=self.text, stdin=None).stdout

    @property
    def health(self):
        return self["verdict"]["health"]

    @property
    def pids(self):
        return {row["pid"] for row in self["processes"]}

    @property
    def threads(self):
        return [thread for row in self["processes"] for thread in row["threads"]]

    @property
    def syscalls(self):
        return {row["name"]: row for row in self["syscalls"]}

    @property
    def caveats(self):
        return {caveat["id"] for caveat in self["requests"]["caveats"]}

    @property
    def leading_phase(self):
        split_ms = self["requests"]["split_ms"]
        return max(split_ms, key=split_ms.get)


@functools.cache
def _validator():
    schema = json.loads(SCHEMA.read_text())
    return jsonschema.validators.validator_for(schema)(schema)


def parse_profile(text):
    document = json.loads(text)
    _validator().validate(document)
    return Profile(document)


@contextmanager
def profiling(pids, *options, until_exit=False, under=()):
    """Profiles a PID, or a list of them, during the block. The profile is filled in after it.

    A tuple is another target in perfbpf's words, such as ("--cgroup", path).
    The window is closed by SIGINT or, with `until_exit`, left to close by itself.
    `under` is a command that runs perfbpf in its own place.
    """
    targets = ",".join(map(str, pids)) if isinstance(pids, list) else pids
    target = pids if isinstance(pids, tuple) else ("-p", targets)
    profile = Profile()
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "profile.json")
        command = [*under, PERFBPF, *target, "-d", 0, "-o", saved, *options]
        with spawn(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            opening = await_window(process)
            profile.profiler = process
            yield profile
            if not until_exit:
                if isinstance(pids, int):
                    await_writes(pids)
                process.send_signal(signal.SIGINT)
            stdout, stderr = process.communicate(timeout=TIMEOUT_S)
        profile.stdout, profile.stderr = stdout.decode(), opening + stderr.decode()
        profile.status = process.returncode
        assert profile.status == 0, profile.stderr
        profile.update(parse_profile(saved.read_text()))
    print(profile.stdout)  # pytest shows it when the test fails
    assert_fits_a_small_screen(profile.stdout)


def assert_fits_a_small_screen(stdout):
    """If it is a summary."""
    lines = stdout.splitlines()
    if len(lines) > 2 and re.match(r"[A-Z]+, \w+\.  ", lines[2]) and "\nTrust " in stdout:
        assert len(lines) <= 24 and max(map(len, lines)) <= 80, stdout


def await_window(process):
    text = line = ""
    while not line.startswith(WINDOW_OPEN):
        line = read_line(process.stderr)
        assert line, f"perfbpf ended before its window opened: {text}"
        text += line
    return text


def profile_of(*arguments, under=()):
    """Runs perfbpf to its end, inside the command `under` if there is one."""
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "profile.json")
        result = run(*under, PERFBPF, "-o", saved, *arguments, check=False)
        assert saved.exists(), f"exit {result.returncode} and no profile: {result.stderr}"
        profile = parse_profile(saved.read_text())
    profile.stdout, profile.stderr, profile.status = result.stdout, result.stderr, result.returncode
    print(profile.stdout)
    return profile
