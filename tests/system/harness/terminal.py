"""A real terminal, for `perfbpf top`."""

import re
import shlex
import signal
from contextlib import contextmanager

import pytest

from .paths import PERFBPF
from .processes import run, spawn, wait_until
from .truth import descendants


class Terminal:
    """A shell in a tmux server of its own."""

    def __init__(self, socket):
        self.socket = socket

    def tmux(self, *words):
        return run("tmux", "-u", "-S", self.socket, *words).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, *words):
        self.press("-l", shlex.join(map(str, words)) + "\n")

    def state(self, name):
        return self.tmux("display", "-p", f"#{{{name}}}").strip()

    def text(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def expect(self, pattern):
        try:
            wait_until(lambda: re.search(pattern, self.text(), re.MULTILINE), pattern)
        except AssertionError:
            pytest.fail(f"no {pattern} in:\n{self.text()}")

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def start_top(self, *options, under=()):
        self.type(*under, PERFBPF, "top", "-i", "200ms", *options)
        self.expect("^perfbpf top .* over ")

    def programs(self):
        return descendants(int(self.state("pane_pid")))

    def expect_restored(self, status):
        wait_until(lambda: self.state("alternate_on") == "0", "the first screen")
        self.press("-l", 'echo "status $?."\n')
        self.expect(rf"status {status}\.")
        assert self.state("cursor_flag") == "1"
        assert self.modes() == self.first_modes
        self.press("-l", "printf '\\033[H\\033[2J'\n")

    def modes(self):
        return run("stty", "-g", "-F", self.state("pane_tty")).stdout


@contextmanager
def terminal(folder):
    """The shell is sh, which would not repair the terminal's modes."""
    screen = Terminal(folder / "tmux")
    with spawn("tmux", "-f", "/dev/null", "-S", screen.socket, "-D", stop=signal.SIGTERM):
        wait_until(screen.socket.exists, "tmux")
        screen.tmux("new-session", "-d", "-x", 110, "-y", 200, "env", "-u", "NO_COLOR", "sh", "-i")
        screen.expect("^[#$]")
        screen.first_modes = screen.modes()
        yield screen
