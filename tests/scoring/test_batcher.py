import asyncio
import random

import pytest

from prudent.errors import UnavailableError
from prudent.scoring.engine.batcher import CROWD, Batcher


def test_those_who_wait_together_are_served_together_and_one_fault_spares_the_rest():
    batches = []

    async def invert(numbers):
        batches.append(numbers)
        return [1 / number for number in numbers]

    async def run():
        batcher = Batcher(invert, limit=10, patience=60)
        return await asyncio.gather(*map(batcher.submit, [1, 2, 0, 4]), return_exceptions=True)

    one, half, fault, quarter = asyncio.run(run())
    assert batches[0] == [1, 2, 0, 4]
    assert (one, half, type(fault), quarter) == (1, 0.5, ZeroDivisionError, 0.25)


def test_the_queue_is_bounded_in_length_and_in_time():
    async def run():
        stuck = asyncio.Event()

        async def serve(jobs):
            await stuck.wait()
            return jobs

        batcher = Batcher(serve, limit=1, patience=-1)
        running = batcher.submit("running")
        await asyncio.sleep(0)
        waiting = batcher.submit("waiting")
        with pytest.raises(UnavailableError, match="Too many"):
            batcher.submit("one too many")
        batcher.expire()
        with pytest.raises(UnavailableError, match="too long"):
            await waiting
        stuck.set()
        assert await running == "running"

    asyncio.run(run())


@pytest.mark.parametrize(("rows", "together"), [(1, 3), (CROWD, 1)])
def test_batches_run_side_by_side_up_to_the_width_unless_they_are_large(rows, together):
    async def run():
        stuck, started = asyncio.Event(), []

        async def serve(jobs):
            started.append(jobs)
            await stuck.wait()
            return jobs

        batcher = Batcher(serve, limit=10, patience=60, width=3)
        replies = []
        for job in range(5):
            replies.append(batcher.submit(job, rows))
            await asyncio.sleep(0)
        assert started == [[job] for job in range(together)]
        stuck.set()
        await batcher.drain()
        assert [reply.result() for reply in replies] == list(range(5))

    asyncio.run(run())


def test_jobs_that_share_a_key_are_served_in_order_and_never_side_by_side():
    async def run():
        rng, busy, served = random.Random(0), set(), []

        async def serve(jobs):
            keys = {key for key, _ in jobs}
            assert busy.isdisjoint(keys)
            busy.update(keys)
            for _ in range(rng.randrange(20)):
                await asyncio.sleep(0)
            busy.difference_update(keys)
            served.extend(jobs)
            return jobs

        batcher = Batcher(serve, limit=500, patience=60, width=4)
        jobs, replies = [(rng.choice("abcdefgh"), number) for number in range(500)], []
        for job in jobs:
            replies.append(batcher.submit(job, keys=[job[0]]))
            await asyncio.sleep(0)
        assert await asyncio.gather(*replies) == jobs
        assert served != jobs
        assert sorted(served, key=lambda job: job[0]) == sorted(jobs)

    asyncio.run(run())


def test_a_job_that_waits_for_its_key_holds_up_no_other():
    async def run():
        stuck = asyncio.Event()

        async def serve(jobs):
            if "slow" in jobs:
                await stuck.wait()
            return jobs

        batcher = Batcher(serve, limit=10, patience=60, width=2)
        first = batcher.submit("slow", keys=["a"])
        await asyncio.sleep(0)
        second, third = batcher.submit("next", keys=["a", "b"]), batcher.submit("after it", keys=["b"])
        assert await batcher.submit("other", keys=["c"]) == "other"
        assert not any(reply.done() for reply in (first, second, third))
        stuck.set()
        assert await third == "after it"

    asyncio.run(run())


def test_small_jobs_pass_bulk_ones():
    async def run():
        stuck = asyncio.Event()

        async def serve(jobs):
            if "bulk" in jobs:
                await stuck.wait()
            return jobs

        batcher = Batcher(serve, limit=10, patience=60, width=2)
        replies = [
            batcher.submit(job, rows) for job, rows in [("bulk", CROWD), ("small", 1), ("bulk", CROWD)]
        ]
        assert await replies[1] == "small"
        assert await batcher.submit("later") == "later"
        stuck.set()
        assert await asyncio.gather(*replies) == ["bulk", "small", "bulk"]

    asyncio.run(run())
