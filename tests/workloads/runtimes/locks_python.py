"""locks_python.py: three threads queue for a lock. With an argument, they compute instead."""

import sys
import threading
import time

ledger = threading.Lock()


def book():
    while True:
        with ledger:  # line: lock
            time.sleep(0.005)  # line: held
        time.sleep(0.001)


def price():
    while True:
        sum(i * i for i in range(1000))  # line: price


for _ in range(3):
    threading.Thread(target=price if sys.argv[1:] else book, daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
