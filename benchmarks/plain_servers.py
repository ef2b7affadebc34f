"""Servers made the obvious ways: `fastapi RUN`, `serve RUN` or `upstream`, and then `--port N`."""

import asyncio
import json
import sys
import threading

from senti_ray import Bot
from senti_ray.console import stop_on_sigterm
from senti_ray.runtime import session


def plain_fastapi(run, port):
    import uvicorn
    from fastapi import FastAPI

    api, bot = FastAPI(), Bot.load(run, protect=False)

    # On the loop, one at a time: quicker here than FastAPI's pool of threads.
    @api.post("/v1/reply")
    async def reply(body: dict):
        return bot.reply(**body)

    uvicorn.run(api, port=port, log_level="error")


def default_serve(run, port):
    """Ingress > base > cyclegan, with no batching and none of Serve's settings changed."""
    stop_on_sigterm()
    session.connect()
    from ray import serve

    # By default each would reserve a whole CPU, and three would not fit on two.
    deployment = serve.deployment(ray_actor_options={"num_cpus": 0.05})

    class Model:
        def __init__(self):
            self.bot = Bot.load(run, protect=False)

    class Base(Model):
        def __call__(self, body):
            return self.bot.reply(**body | {"method": "base"})

    class Rewriter(Model):
        def __call__(self, draft):
            edited = self.bot.rewrite(draft.text, draft.target, method="cyclegan", guard=False)
            return edited.model_dump()

    class Ingress:
        def __init__(self, base, rewriter):
            self.base, self.rewriter = base, rewriter

        async def __call__(self, request):
            return await self.rewriter.remote(await self.base.remote(await request.json()))

    serve.start(http_options={"host": "127.0.0.1", "port": port})
    serve.run(deployment(Ingress).bind(deployment(Base).bind(), deployment(Rewriter).bind()))
    print("ready at", port, flush=True)
    threading.Event().wait()


def upstream(port):
    """Somebody's bot, which streams 50 words at 25 a second."""
    import uvicorn
    from starlette.responses import StreamingResponse

    async def events():
        for word in range(1, 51):
            choice = {"index": 0, "delta": {"content": "word "}}
            choice["finish_reason"] = "stop" if word == 50 else None
            yield f"data: {json.dumps({'choices': [choice]})}\n\n"
            await asyncio.sleep(0.04)
        yield "data: [DONE]\n\n"

    async def answer(scope, receive, send):
        await StreamingResponse(events(), media_type="text/event-stream")(scope, receive, send)

    uvicorn.run(answer, port=port, log_level="error", lifespan="off")


if __name__ == "__main__":
    kind, *run, _, port = sys.argv[1:]
    {"fastapi": plain_fastapi, "serve": default_serve, "upstream": upstream}[kind](*run, int(port))
