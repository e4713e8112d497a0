"""hot_python.py MS: computes for that long at each line of input, beside a sleeping thread."""

import sys
import threading
import time


def heavy(count):
    total = 0
    for i in range(count):
        total += i * i % 7 + i * i % 11 + i * i % 13  # line: heavy
    return total


def größe(count):
    total = 0
    for i in range(count):
        total += i * i % 7 + i * i % 11 + i * i % 13  # line: light
    return total


def outer():
    heavy(30000)  # line: outer
    return sum(map(größe, [10000]))  # line: callback


def doze():
    time.sleep(3600)  # line: doze


threading.Thread(target=doze, daemon=True).start()
print("ready", flush=True)
for line in sys.stdin:
    end = time.monotonic() + int(sys.argv[1]) / 1000
    while time.monotonic() < end:
        outer()
    print("done", flush=True)
