"""The fastText and LightGBM peer behind FastAPI, with no validation, logging or thread pool.

Arguments: a port, "batched" or "single", and the two models' files.
"""

import asyncio
import gc
import sys

import msgspec
import uvicorn
from fastapi import FastAPI, Request, Response

from benchmarks.peers.job import Scorer

port, mode, *files = sys.argv[1:]
app, scorer, waiting = FastAPI(), Scorer(*files), []


def flush():
    batch, waiting[:] = waiting[:], []
    for (_, future), events in zip(batch, scorer.tag([row for row, _ in batch]), strict=True):
        future.set_result(events)


@app.post("/v1/tag")
async def tag(request: Request) -> Response:
    row = msgspec.json.decode(await request.body())
    if mode == "batched":
        loop = asyncio.get_running_loop()
        if not waiting:
            loop.call_soon(flush)
        waiting.append((row, future := loop.create_future()))
        category, quality = await future
    else:
        [(category, quality)] = scorer.tag([row])
    answer = {"id": row["id"], "category": category, "quality": quality}
    return Response(msgspec.json.encode(answer), media_type="application/json")


gc.set_threshold(100_000)
uvicorn.run(app, port=int(port), log_level="error", access_log=False, proxy_headers=False)
