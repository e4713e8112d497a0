"""Ground truth from /proc and ss."""

import re
from pathlib import Path
from types import SimpleNamespace

from harness.processes import run
from harness.truth import thread_ids


def _sockets(*selection):
    lines = run("ss", "-HOtnm", *selection).stdout.splitlines()
    return [
        SimpleNamespace(
            unread=int(line.split()[1]),
            unsent=int(line.split()[2]),
            drops=int(re.search(r",d(\d+)\)", line)[1]) if "skmem" in line else 0,
        )
        for line in lines
    ]


def listener(server):
    """Its `unread` is the connections that wait to be accepted.

    Its `drops` are refusals, unless it has TCP_DEFER_ACCEPT, which drops each handshake's last ACK.
    """
    (found,) = _sockets("-l", f"sport = :{server.port}")
    return found


def unread_connections(server):
    return sum(each.unread > 0 for each in _sockets(f"sport = :{server.port}"))


def unsent_bytes(server, client):
    (found,) = _sockets(f"sport = :{server.port} and dport = :{client.port}")
    return found.unsent


def threads_in_state(pid, letter):
    stats = [Path(f"/proc/{tid}/stat").read_text() for tid in thread_ids(pid)]
    return sum(stat.rpartition(")")[2].split()[0] == letter for stat in stats)


def read_calls(pid):
    return int(re.search(r"syscr: (\d+)", Path(f"/proc/{pid}/io").read_text())[1])


def lock_waiters(file):
    """The processes that wait for a lock on the file."""
    rows = Path("/proc/locks").read_text().splitlines()
    return sum("->" in row and f":{file.stat().st_ino} " in row for row in rows)
