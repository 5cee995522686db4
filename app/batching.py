"""Group commit: requests that arrive while one batch is being written go together in the next."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Batcher(Generic[Item, Outcome]):
    """`handle` runs in a thread and gives an outcome for each item. Nothing waits for a batch to fill."""

    def __init__(self, handle: Callable[[list[Item]], Sequence[Outcome]], *, most: int) -> None:
        self._handle, self._most = handle, most
        self._waiting: dict[asyncio.AbstractEventLoop, deque[tuple[Item, asyncio.Future[Outcome]]]] = {}
        self._drains: set[asyncio.Task[None]] = set()

    async def submit(self, item: Item) -> Outcome:
        loop = asyncio.get_running_loop()
        if loop not in self._waiting:
            self._waiting[loop] = deque()
            drain = loop.create_task(self._drain(loop))
            self._drains.add(drain)
            drain.add_done_callback(self._drains.discard)
        outcome: asyncio.Future[Outcome] = loop.create_future()
        self._waiting[loop].append((item, outcome))
        return await outcome

    async def _drain(self, loop: asyncio.AbstractEventLoop) -> None:
        waiting = self._waiting[loop]
        try:
            while waiting:
                await self._settle([waiting.popleft() for _ in range(min(len(waiting), self._most))])
        finally:
            del self._waiting[loop]

    async def _settle(self, batch: list[tuple[Item, asyncio.Future[Outcome]]]) -> None:
        try:
            outcomes = await asyncio.to_thread(self._handle, [item for item, _ in batch])
        except Exception as error:
            for _, future in batch:
                if not future.cancelled():
                    future.set_exception(error)
        else:
            for (_, future), outcome in zip(batch, outcomes, strict=True):
                if not future.cancelled():
                    future.set_result(outcome)
