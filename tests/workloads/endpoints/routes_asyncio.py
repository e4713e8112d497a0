"""routes_asyncio.py PORT REDIS_PORT: an aiohttp server whose routes have known costs."""

import asyncio
import sys
import time

import redis.asyncio
from aiohttp import web

routes = web.RouteTableDef()
store = redis.asyncio.Redis(port=int(sys.argv[2]), host="127.0.0.1")


def burn(ms):
    end = time.thread_time() + ms / 1000
    while time.thread_time() < end:
        sum(range(500))
    return web.Response(text="ok\n")


@routes.get("/light")
async def light(request):
    return burn(3)


@routes.get("/medium")
async def medium(request):
    burn(3)
    await asyncio.sleep(0.001)
    return burn(3)


@routes.get("/heavy")
async def heavy(request):
    return burn(12)


@routes.get("/nap")
async def nap(request):
    await asyncio.sleep(0.01)
    return burn(0)


@routes.get("/orders")
async def orders(request):
    await store.smembers("orders")
    for number in range(20):
        await store.get(f"order:{number}")  # line: repeated
    return burn(0)


app = web.Application()
app.add_routes(routes)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None)
