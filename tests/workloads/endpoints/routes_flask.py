"""A Flask application whose routes have known costs. REDIS_PORT names its upstream."""

import os
import time

import redis
from flask import Flask

app = Flask(__name__)
store = redis.Redis(port=int(os.environ["REDIS_PORT"]), host="127.0.0.1")


def burn(ms):
    end = time.thread_time() + ms / 1000
    while time.thread_time() < end:
        sum(range(500))
    return "ok\n"


@app.route("/light")
def light():
    return burn(3)


@app.route("/medium")
def medium():
    return burn(6)


@app.route("/heavy")
def heavy():
    return burn(12)


@app.route("/nap")
def nap():
    time.sleep(0.01)
    return "ok\n"


@app.route("/orders")
def orders():
    store.smembers("orders")
    for number in range(20):
        store.get(f"order:{number}")  # line: repeated
    return "ok\n"


@app.route("/batched")
def batched():
    pipeline = store.pipeline(transaction=False)
    for number in range(20):
        pipeline.get(f"order:{number}")
    pipeline.execute()
    return "ok\n"


@app.route("/<path:anything>", methods=["GET", "POST"])
def other(anything):
    return "ok\n"
