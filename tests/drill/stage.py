"""What a scenario plays on: it owns the servers and clients, and runs perfbpf for one window."""

import json
import os
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import servers
from harness.processes import TIMEOUT_S, spawn
from harness.profiler import await_window

from .load import Load

WARM_UP_S = 0.3


class ProfilerFailed(Exception):
    pass


class Window:
    """Times are of the monotonic clock."""

    def __init__(self):
        self.start, self.end = time.monotonic(), None

    @property
    def now_s(self):
        return time.monotonic() - self.start

    @property
    def seconds(self):
        return self.end - self.start

    def until(self, at_s):
        time.sleep(max(0, at_s - self.now_s))


class Stage(ExitStack):
    def __init__(self, perfbpf):
        super().__init__()
        self.perfbpf = perfbpf
        self.truth = {}
        self.profile = self.summary = None

    def start(self, server):
        return self.enter_context(server)

    def backend(self):
        return self.start(servers.backend())

    def connect(self, protocol, server, *requests):
        """An open connection to a server or a socket's path, after it has asked these."""
        connection = protocol(getattr(server, "address", server), TIMEOUT_S)
        self.callback(connection.close)
        connection.open()
        for request in requests:
            connection.ask(request)
        return connection

    def load(self, protocol, server, request, timeout_s=None):
        load = Load(lambda: protocol(server.address, timeout_s), request)
        self.callback(load.abort)
        return load

    def stop(self, pid):
        os.kill(pid, signal.SIGSTOP)
        self.callback(os.kill, pid, signal.SIGCONT)

    @contextmanager
    def window(self, server, *options, seconds=3):
        """Profiles the server during the block, and until the window has lasted `seconds`."""
        time.sleep(WARM_UP_S)
        with tempfile.TemporaryDirectory() as folder:
            saved = Path(folder, "profile.json")
            command = [self.perfbpf, "-p", server.pid, "-d", 0, "-o", saved, *options]
            with spawn(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
                try:
                    await_window(process)
                except AssertionError as failure:
                    raise ProfilerFailed(str(failure)) from None
                window = Window()
                yield window
                window.until(seconds)
                window.end = time.monotonic()
                process.send_signal(signal.SIGINT)
                try:
                    summary, errors = process.communicate(timeout=TIMEOUT_S)
                except subprocess.TimeoutExpired:
                    raise ProfilerFailed("perfbpf did not end") from None
            if process.returncode != 0:
                raise ProfilerFailed(f"perfbpf exited with {process.returncode}: {errors.decode()}")
            self.profile, self.summary = json.loads(saved.read_text()), summary.decode()

    def watch(self, server, *options, seconds=3):
        """A window in which the scenario does nothing more."""
        with self.window(server, *options, seconds=seconds) as window:
            return window


def play(scenario, perfbpf):
    """Returns the stage, with everything on it ended."""
    with Stage(perfbpf) as stage:
        scenario.play(stage)
    return stage
