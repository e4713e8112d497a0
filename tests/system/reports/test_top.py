"""perfbpf top, in a real terminal."""

import os
import re
import shlex
import shutil
import signal

from harness import servers
from harness.cgroups import cgroup
from harness.paths import PERFBPF, workload
from harness.processes import NEW_PID_NAMESPACE, batch, run, spawn, wait_until
from harness.terminal import terminal

COLOUR = re.compile(r"\x1b\[3[1-6]m")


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
