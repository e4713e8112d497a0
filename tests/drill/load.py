"""Clients that keep their own record of every call, which is the drill's main ground truth."""

import math
import os
import random
import threading
import time
from dataclasses import dataclass

from harness.processes import CLIENT_CPU


@dataclass
class Call:
    """Times are of the monotonic clock."""

    began: float
    sent: float = math.inf
    ended: float = math.inf
    outcome: str = "open"  # or "answered", "timed out", "failed"

    @property
    def ms(self):
        return (self.ended - self.began) * 1000


class Load:
    """Clients in threads. `connect` makes a Connection that is not yet open."""

    def __init__(self, connect, request):
        self.connect, self.request = connect, request
        self.calls, self.threads, self.connections = [], [], set()
        self.ending = threading.Event()

    def _start(self, function, *arguments):
        def pinned():
            os.sched_setaffinity(0, {CLIENT_CPU})  # of this thread alone
            function(*arguments)

        thread = threading.Thread(target=pinned, daemon=True)
        thread.start()
        self.threads.append(thread)

    def _session(self, pauses_s, action):
        """One connection, which makes a call, and then another after each pause."""
        connection = self.connect()
        self.connections.add(connection)
        self.calls.append(call := Call(time.monotonic()))
        try:
            connection.open()
            while True:
                call.sent = time.monotonic()
                action(connection, self.request)
                call.ended, call.outcome = time.monotonic(), "answered"
                pause_s = next(pauses_s, None)
                if pause_s is None or self.ending.wait(pause_s):
                    return
                self.calls.append(call := Call(time.monotonic()))
        except OSError as error:
            call.ended = time.monotonic()
            call.outcome = "timed out" if isinstance(error, TimeoutError) else "failed"
        finally:
            self.connections.discard(connection)
            connection.close()

    def closed_loop(self, clients, pause_s=0.0, action="ask", reconnect=False):
        """Each client calls its connection's method `action`, pauses about so long, and repeats."""

        def act(connection, request):
            getattr(connection, action)(request)

        def client():
            pauses_s = iter(lambda: pause_s * random.uniform(0.5, 1.5), None)
            if not reconnect:
                return self._session(pauses_s, act)
            while not self.ending.wait(next(pauses_s)):
                self._session(iter(()), act)

        for _ in range(clients):
            self._start(client)
        return self

    def open_loop(self, per_second, together=1):
        """New clients arrive at this rate, whatever became of the others, and ask once."""

        def arrivals():
            due = time.monotonic()
            while not self.ending.wait(max(0, due - time.monotonic())):
                for _ in range(together):
                    self._start(self._session, iter(()), lambda peer, request: peer.ask(request))
                due += together / per_second

        self._start(arrivals)
        return self

    def finish(self):
        """Ends the load, once the calls under way have their replies."""
        self.ending.set()
        for thread in self.threads:
            thread.join(10)

    def abort(self):
        self.ending.set()
        for thread in self.threads:
            while thread.is_alive():
                for connection in list(self.connections):
                    connection.interrupt()
                thread.join(0.05)

    def ended(self, window, outcome="answered", after_s=0.0):
        """The calls that ended so in the window, from `after_s` into it."""
        start = window.start + after_s
        return [c for c in self.calls if c.outcome == outcome and start <= c.ended <= window.end]

    def waiting(self, window, for_s=0.0):
        """How many calls had been open for this long when the window closed."""
        return sum(c.began <= window.end - for_s and c.ended > window.end for c in self.calls)

    def mean_ms(self, window):
        calls = self.ended(window)
        return sum(call.ms for call in calls) / len(calls) if calls else math.nan

    def pauses(self, window, least_ms=50):
        """The lengths in ms of the spells in which a call waited and none was answered."""
        ends = sorted(call.ended for call in self.ended(window))
        gaps = [pair for pair in zip([window.start, *ends], ends) if pair[1] - pair[0] > 0.01]
        lengths_ms = [
            (end - max(last, min(c.began for c in self.calls if c.ended >= end))) * 1000
            for last, end in gaps
        ]
        return [ms for ms in lengths_ms if ms >= least_ms]
