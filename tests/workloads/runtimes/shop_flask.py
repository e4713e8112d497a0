"""A Flask shop with one planted cause in each route."""

import hashlib
import queue
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from flask import Flask

app = Flask(__name__)
ledger = threading.Lock()
mailers = ThreadPoolExecutor(2)
connections: "queue.Queue[int]" = queue.Queue()
for number in range(2):
    connections.put(number)


def price(items):
    total = 0
    for i in range(items):
        total += i * i % 7 + i * i % 11 + i * i % 13  # line: price
    return total


@app.route("/quick")
def quick():
    return "ok"


@app.route("/compute")
def compute():
    return str(price(30000))


@app.route("/digest")
def digest():
    """It lets go of the GIL while it computes."""
    return hashlib.pbkdf2_hmac("sha256", b"a", b"b", 8000).hex()  # line: digest


@app.route("/lock")
def book():
    with ledger:  # line: lock
        time.sleep(0.005)  # line: held
    return "ok"


@app.route("/nap")
def nap():
    time.sleep(0.02)  # line: nap
    return "ok"


@app.route("/upstream/<int:port>")
def stock(port):
    return urllib.request.urlopen(f"http://127.0.0.1:{port}/wait/20").read()  # line: upstream


@app.route("/executor")
def mail():
    return mailers.submit(nap).result()  # line: executor


@app.route("/pooled")
def query():
    connection = connections.get()  # line: pooled
    nap()
    connections.put(connection)
    return "ok"
