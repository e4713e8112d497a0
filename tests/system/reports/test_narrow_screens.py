"""Every view and report fits a narrow terminal, and keeps its figures there."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
from contextlib import suppress

import pytest

from harness.paths import PERFBPF
from harness.processes import TIMEOUT_S, run, spawn
from harness.saved import saved_profile, write_profile

PROFILES = [
    "fresh",
    "high",
    "flask_threads_compute_under_the_gil",
    "mariadb_plugin_deadlocks",
    "postgres_migration_locks_a_table",
    "redis_runs_out_of_quota",
    "tomcat_pauses_to_collect",
]


def on_terminal(columns, *words):
    """The lines that perfbpf prints on a terminal of that width."""
    master, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    text = b""
    options = {"stdout": terminal, "stderr": subprocess.DEVNULL, "env": {"NO_COLOR": "1"}}
    with spawn(PERFBPF, *words, **options) as process, open(master, "rb", 0) as screen:
        os.close(terminal)
        with suppress(OSError):  # which is how a terminal ends
            while chunk := screen.read(65536):
                text += chunk
        process.wait(TIMEOUT_S)
    return text.decode().splitlines()


def too_wide(columns, *words):
    """A command stays on one line, so that it can be pasted."""
    lines = on_terminal(columns, *words)
    assert lines, words
    command = re.compile(r"(Next)? +(sudo )?perfbpf (report|doctor|-)")
    return [line for line in lines if len(line) > columns and not command.match(line)]


def views():
    refusal = run(PERFBPF, "report", "-", "--view", "?", check=False).stderr
    return re.findall(r"\w+", refusal.partition("one of:")[2])


def with_long_names(value):
    if isinstance(value, list):
        return [with_long_names(item) for item in value]
    if not isinstance(value, dict):
        return value
    keys = {"name", "function", "file", "object", "peer"} & set(value)
    longer = {key: f"{value[key]}_and_more" * 9 for key in keys if value[key]}
    return {key: with_long_names(item) for key, item in value.items()} | longer


def commands(path, other):
    yield from (["report", path, "--view", view] for view in views())
    yield ["doctor", path]
    yield ["diff", other, path]
    yield ["check", path, "--baseline", other, "--budget", "requests.response_ms.p99<0.123456789"]


@pytest.mark.parametrize("name", PROFILES)
def test_what_is_made_of_a_profile_fits_60_columns(tmp_path, name):
    path, other = write_profile(tmp_path, name), write_profile(tmp_path, "low")
    for words in commands(path, other):
        assert too_wide(60, *words) == [], words


@pytest.mark.parametrize("columns", [60, 73, 80])
def test_long_names_fit_too(tmp_path, columns):
    path = write_profile(tmp_path, "long", with_long_names(saved_profile("fresh")))
    low, high = write_profile(tmp_path, "low"), write_profile(tmp_path, "high")
    for words in [*commands(path, low), ["report", path, "--slow"], ["curve", low, high]]:
        assert too_wide(columns, *words) == [], words


@pytest.mark.parametrize("words", [["features"], ["-i", "100ms", "--", "/bin/sleep", "0.2"]])
def test_what_needs_the_kernel_fits_60_columns(words):
    assert too_wide(60, *words) == []


@pytest.mark.parametrize(
    "name, view", [("high", "syscalls"), ("high", "counters"), ("fresh", "endpoints")]
)
def test_a_table_that_is_too_wide_goes_on_below_and_loses_no_figure(tmp_path, name, view):
    def figures(lines):
        return set(re.findall(r"(?<!\S)\d[\d,.]*\b(?!\.)", "\n".join(lines)))

    words = ["report", write_profile(tmp_path, name), "--view", view]
    wide = figures(on_terminal(100, *words))
    assert len(wide) > 10 and wide <= figures(on_terminal(60, *words))


def test_a_pipe_has_the_full_width_unless_columns_is_set(tmp_path):
    def widest(**environment):
        text = run(PERFBPF, "report", path, "--view", "syscalls", env=environment).stdout
        return max(map(len, text.splitlines()))

    path = write_profile(tmp_path, "high")
    assert widest(COLUMNS="60") <= 60 < 90 < widest() == widest(COLUMNS="wide")
