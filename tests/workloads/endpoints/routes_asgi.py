"""An ASGI application whose two routes have known costs."""

import time


def burn(ms):
    end = time.thread_time() + ms / 1000
    while time.thread_time() < end:
        sum(range(500))


def light():
    burn(3)


def heavy():
    burn(12)


async def app(scope, receive, send):
    {"/light": light, "/heavy": heavy}[scope["path"]]()
    headers = [(b"content-length", b"3")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": b"ok\n"})
