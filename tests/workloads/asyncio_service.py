"""An aiohttp service. It prints its port. Usage: asyncio_service.py UPSTREAM_PORT"""

import asyncio
import socket
import sys
import time

import aiohttp
from aiohttp import web


async def quick(request):
    return web.Response(text="ok")


async def block(request):
    print("blocking", flush=True)
    time.sleep(float(request.query["seconds"]))  # blocks the loop
    return web.Response(text="ok")


async def proxy(request):
    async with request.app["session"].get(f"http://127.0.0.1:{sys.argv[1]}/") as reply:  # asks upstream
        return web.Response(text=await reply.text())


async def main():
    app = web.Application()
    app["session"] = aiohttp.ClientSession()
    app.add_routes([web.get("/", quick), web.get("/block", block), web.get("/proxy", proxy)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener).start()
    print(listener.getsockname()[1], flush=True)
    await asyncio.Event().wait()


asyncio.run(main())
