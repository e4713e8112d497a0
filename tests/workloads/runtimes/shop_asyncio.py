"""shop_asyncio.py PORT: an aiohttp shop with one planted cause in each route."""

import asyncio
import sys
import time
import urllib.request

from aiohttp import web

routes = web.RouteTableDef()


def report(ms):
    end = time.monotonic() + ms / 1000
    while time.monotonic() < end:
        sum(i * i for i in range(2000))  # line: report


@routes.get("/quick")
async def quick(request):
    return web.Response(text="ok")


@routes.get("/block/{ms}")
async def block(request):
    report(int(request.match_info["ms"]))
    return web.Response(text="ok")


@routes.get("/nap")
async def nap(request):
    time.sleep(0.02)  # line: nap
    return web.Response(text="ok")


@routes.get("/await")
async def rest(request):
    await asyncio.sleep(0.02)
    return web.Response(text="ok")


@routes.get("/upstream/{port}")
async def stock(request):
    url = f"http://127.0.0.1:{request.match_info['port']}/wait/20"
    return web.Response(body=urllib.request.urlopen(url).read())  # line: upstream


app = web.Application()
app.add_routes(routes)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None)
