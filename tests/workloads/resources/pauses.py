"""pauses.py collect|serve|storm: collects garbage, and prints what gc.callbacks saw as JSON.

It says "ready" and its port, then waits for a line, and for another at its end.
"""

import gc
import json
import os
import socket
import sys
import time

seen: dict[str, list[float]] = {}
began = [0.0]


def note(phase: str, info: dict[str, int]) -> None:
    if phase == "start":
        began[0] = time.monotonic()
    else:
        ms = (time.monotonic() - began[0]) * 1000
        seen.setdefault(f"generation {info['generation']}", []).append(ms)


def collect() -> None:
    for generation, count in enumerate((40, 20, 8)):
        for _ in range(count):
            young: list[list[int]] = [[] for _ in range(20_000)]
            gc.collect(generation)
            del young


def serve(listener: socket.socket) -> None:
    """A request of "g" takes a full collection, and one of "s" a sleep."""
    connection, _ = listener.accept()
    while request := connection.recv(1):
        if request == b"g":
            gc.collect()
        if request == b"s":
            time.sleep(0.02)
        connection.send(request)


def main() -> None:
    gc.disable()
    old: list[list[int]] = [[] for _ in range(300_000)]
    listener = socket.create_server(("127.0.0.1", 0))
    gc.freeze() if sys.argv[1] == "storm" else gc.collect()
    print("ready", listener.getsockname()[1], flush=True)
    sys.stdin.readline()
    gc.callbacks.append(note)
    if sys.argv[1] == "serve":
        serve(listener)
    elif sys.argv[1] == "storm":
        for _ in range(100_000):
            gc.collect(0)
    else:
        collect()
    print(json.dumps({name: [len(ms), sum(ms), max(ms)] for name, ms in seen.items()}), flush=True)
    sys.stdin.readline()
    del old
    os._exit(0)  # without the collections of a shutdown


main()
