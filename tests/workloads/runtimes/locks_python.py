"""locks_python.py FUNCTION: three threads run it, and queue for a lock or for the GIL."""

import sys
import threading
import time

ledger = threading.Lock()


def book():
    while True:
        with ledger:  # line: lock
            time.sleep(0.005)  # line: held
        time.sleep(0.001)


def transfer():
    while True:
        with ledger:  # line: debit
            time.sleep(0.005)
        time.sleep(0.001)
        with ledger:  # line: credit
            time.sleep(0.005)
        time.sleep(0.001)


def price():
    while True:
        sum(i * i for i in range(1000))  # line: price


for _ in range(3):
    threading.Thread(target=globals()[sys.argv[1]], daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
