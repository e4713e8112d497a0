"""perfbpf top, in a real terminal."""

import os
import re
import shlex
import shutil
import signal
from contextlib import contextmanager

import pytest

from harness import servers
from harness.cgroups import cgroup
from harness.paths import PERFBPF, workload
from harness.processes import NEW_PID_NAMESPACE, batch, run, spawn, wait_until
from harness.truth import descendants

COLOUR = re.compile(r"\x1b\[3[1-6]m")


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


def test_top_shows_sorts_filters_and_profiles_on_demand(public_dir):
    hostile = public_dir / "a\x1b[31m\n%s"
    shutil.copy(shutil.which("sleep"), hostile)
    with servers.known() as server, spawn(hostile, 600) as odd, terminal(public_dir) as screen:
        screen.start_top("-p", f"{server.pid},{odd.pid}")
        screen.expect(rf"^a\\x1b\[31m\\x0a%s +{odd.pid} +0% +- +- +- idle +\.+ ")
        with spawn(workload("client"), server.port, 1, 20_000, "compute 3000"):
            figures = r"\d+% +[\d.]+ +[34](\.\d+)? ms .* ms \w+ +#"
            screen.expect(rf"verdict.*\nserver +{server.pid} +{figures}")
            screen.press("n")
            screen.expect(r"^\*process.*\na.*\nserver")
            wait_until(lambda: COLOUR.search(screen.text("-e")), "colour")
            screen.press("/", "serv", "Enter")
            screen.expect(r"verdict.*\nserver.*\n\n")

            screen.press("Enter")
            screen.expect("Profiling server")
            screen.press("Escape")
            screen.expect("verdict")
            wait_until(lambda: len(screen.programs()) == 1, "the cancelled profile's end")
            with spawn(workload("client"), server.port, 1, 20_000, "sleep 5000"):
                screen.press("Enter")
                screen.expect(r"(?s)^Functions .*compute_us.*^By self")
            screen.press("End")
            screen.expect(r"(?s)^(Mean|Slowest).* sleep in \w+")
        screen.press("q", "g")
        screen.expect(r"^\*group +members")
        screen.press("?")
        screen.expect("sort by U, X, D or R")
        screen.press("q", "q")
        screen.expect_restored(0)


def test_top_survives_resizing_and_ctrl_z_and_always_restores_the_terminal(public_dir):
    with batch() as job, batch() as other, terminal(public_dir) as screen:
        job.start("spin", 60_000)
        other.start("spin", 60_000)
        screen.start_top("-p", f"{job.pid},{other.pid}", under=["env", "NO_COLOR=1"])
        screen.expect(r"^batch .* #.*\nbatch .* #")  # the selected row never has colour
        assert not COLOUR.search(screen.text("-e"))
        screen.resize(2, 1)
        screen.expect(r"\Ape?$")
        screen.resize(32, 5)
        screen.expect(r"^batch +\d+% \w+\n\? help")
        screen.resize(110, 30)
        screen.press("C-z")
        screen.expect_restored(128 + signal.SIGTSTP)
        screen.type("fg")
        screen.expect(r"^batch .* #")
        screen.press("C-c")
        screen.expect_restored(0)

        screen.start_top("-p", job.pid)
        os.kill(screen.programs()[0], signal.SIGTERM)
        screen.expect_restored(0)

        screen.type("env", "TERM=dumb", PERFBPF, "top", "-p", job.pid)
        screen.expect("top needs a terminal")
        screen.expect_restored(2)

        screen.start_top("-p", job.pid)
        os.kill(job.pid, signal.SIGKILL)
        screen.expect("the target has exited")
        screen.expect_restored(0)


def test_top_without_a_target_shows_every_process_and_profiles_a_unit(public_dir):
    unit = f"top{os.getpid()}.service"
    with cgroup("cpu", name=unit) as group, terminal(public_dir) as screen:
        script = f'{shlex.join(map(str, group.enter))} sleep 60 & exec "$@"'
        screen.start_top(under=[*NEW_PID_NAMESPACE, "sh", "-c", script, "sh"])
        screen.expect(r"^sleep +2 .* idle ")
        screen.press("g", "/", unit, "Enter")
        screen.expect(rf"verdict.*\n{unit} +1 ")
        screen.press("Enter")
        screen.expect(rf"(?s)^cgroup \(/{unit}.*^Top wait .*clock_nanosleep")
        screen.press("q", "q")
        screen.expect_restored(0)


def test_top_without_a_terminal_says_what_to_use():
    result = run(PERFBPF, "top", "-p", os.getpid(), check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert "needs a terminal" in result.stderr and "-i 1" in result.stderr
