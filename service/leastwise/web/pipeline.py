"""The path of a data request: check the key, make room, read the body, work in the right lane, and reply."""

import asyncio
import traceback
from concurrent.futures import ThreadPoolExecutor

from starlette.types import Receive, Scope, Send

from leastwise import budget
from leastwise.tables.json_output import encode_json
from leastwise.web import bodies, metrics
from leastwise.web.access import Access
from leastwise.web.admission import SMALL_BODY, Admission, Lane, Ticket, Vanished, overloaded
from leastwise.web.endpoints import Call, Endpoint, Move
from leastwise.web.overseers import LoopWork, MeteredWork, SmallWork
from leastwise.web.replies import JSON, Reply, problem
from leastwise.web.transfer import Transfer


class Pipeline:
    """What the requests of one worker share."""

    def __init__(self, access: Access, admission: Admission, *, has_siblings: bool) -> None:
        self.access, self.admission, self.has_siblings = access, admission, has_siblings
        self.executor = ThreadPoolExecutor(sum(pool.size for pool in admission.threads.values()))


class Handler:
    """An endpoint as an ASGI application."""

    def __init__(self, endpoint: Endpoint, pipeline: Pipeline) -> None:
        self.endpoint, self.pipeline = endpoint, pipeline

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        admission = self.pipeline.admission
        call, ticket = Call(self.endpoint, scope, self.pipeline.access), Ticket(admission)
        transfer = Transfer(receive, send, ticket)
        try:
            try:
                await self._read(call, transfer)
                reply = await self._work(call, transfer, ticket)
            except Exception as error:
                reply = problem(overloaded() if isinstance(error, MemoryError) else error, scope)
                # An error is often part of a cycle, and its frames would keep the rows until that is collected.
                traceback.clear_frames(error.__traceback__)
            call.body, call.request = b"", None
            # A connection stays with the worker that accepted it. One that reconnects may find a worker that is idle.
            crowded = call.lane is Lane.HEAVY and self.pipeline.has_siblings and admission.threads[Lane.HEAVY].used > 0
            await transfer.write(reply, close=crowded or reply.status == 408)
        except Vanished:
            pass
        finally:
            ticket.keep(0)
            if call.lane is Lane.HEAVY or scope["log"].get("bytes", 0) > SMALL_BODY:
                admission.clean_when_quiet()

    async def _read(self, call: Call, transfer: Transfer) -> None:
        endpoint, encoding = self.endpoint, call.header("content-encoding")
        self.pipeline.access.owner(call.scope)
        if endpoint.has_body:
            content_type = call.header("content-type")
            call.media_type = bodies.media_type_of(content_type, encoding, takes_files=endpoint.takes_files)
        declared = call.header("content-length")
        length = call.scope["log"]["bytes"] = int(declared or 0)
        call.body = await transfer.read(length if declared else None)
        call.scope["log"]["bytes"] = len(call.body)
        if len(call.body) > SMALL_BODY:
            call.lane = Lane.HEAVY
        elif endpoint.threaded:
            call.lane = Lane.STORAGE
        elif encoding or call.media_type not in (JSON, None):
            call.lane = Lane.LIGHT

    async def _work(self, call: Call, transfer: Transfer, ticket: Ticket) -> Reply:
        while True:
            try:
                if call.lane is Lane.LOOP:
                    return _attempt(call, LoopWork())
                return await self._work_in_thread(call, transfer, ticket)
            except Move as move:
                call.lane = move.lane

    async def _work_in_thread(self, call: Call, transfer: Transfer, ticket: Ticket) -> Reply:
        loop = asyncio.get_running_loop()
        watching = loop.create_task(transfer.watch())
        try:
            await ticket.enter(call.lane)
            try:
                with metrics.RUNNING.track_inprogress():
                    overseer = MeteredWork(ticket, loop) if call.lane is Lane.HEAVY else SmallWork()
                    return await loop.run_in_executor(self.pipeline.executor, _attempt, call, overseer)
            finally:
                ticket.leave(call.lane)
        finally:
            watching.cancel()


def _attempt(call: Call, overseer: SmallWork | MeteredWork) -> Reply:
    token = budget.supervisor.set(overseer)
    try:
        call.parse()
        result = call.endpoint.handle(call)
        if call.lane is Lane.STORAGE:
            # A model may have been stored by now, so no claim may begin the work again.
            budget.supervisor.set(None)
        if isinstance(result, Reply):
            return result
        return Reply(b"" if result is None else encode_json(result), call.endpoint.status)
    finally:
        budget.supervisor.reset(token)
