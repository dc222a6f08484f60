import asyncio
import threading

import pytest

from support.tasks import EngineSolver, Latch, LoggingSolver, pass_through, steps
from treadle.tasks import TaskError


@pytest.fixture
def cloth(pipeline):
    solver = EngineSolver("cloth", [], Latch())
    pipeline.add_solver(solver)
    return solver


async def waiter_blocks_on(latch):
    await asyncio.to_thread(pass_through, latch.awaited)


def test_the_loop_runs_while_several_await_one_frame(pipeline, cloth):
    async def main():
        frame = pipeline.simulate(0.01)
        frame.then(cloth.log.append)
        awaiters = [asyncio.ensure_future(frame) for _ in range(3)]
        await waiter_blocks_on(cloth.fence)
        assert not any(awaiter.done() for awaiter in awaiters)
        cloth.fence.open()
        assert await asyncio.gather(*awaiters) == [await frame] * 3
        assert cloth.log == [*steps("cloth"), frame]

    asyncio.run(main())


def test_only_the_hosts_tasks_run_on_the_loop(pipeline, cloth):
    hair = LoggingSolver("hair", [])
    pipeline.add_solver(hair)
    pipeline.add_task("early", id, after="cloth.kernel", on_host_thread=True)
    pipeline.add_task("slow", id, after=["hair.end_frame", "cloth.end_frame"])
    pipeline.add_task("late", id, after="slow", on_host_thread=True)
    cloth.fence.open()

    async def main():
        return await pipeline.simulate(0.01)

    threads = dict(asyncio.run(main()).graph().nodes(data="thread"))
    assert {threads["early"], threads["late"]} == hair.threads == {threading.get_ident()}
    assert threads["slow"] != threading.get_ident()


def test_await_raises_the_frames_failure_in_place_of_the_next_simulate(pipeline, cloth):
    cloth.fence.open()
    cloth.errors["end_frame"] = OSError()

    async def main():
        with pytest.raises(TaskError, match=r"cloth\.end_frame"):
            await pipeline.simulate(0.01)
        return await pipeline.simulate(0.01)

    assert asyncio.run(main()).index == 1


def test_a_cancelled_await_leaves_the_frame_and_the_other_awaiters_alone(pipeline, cloth, caplog):
    async def main():
        frame = pipeline.simulate(0.01)
        cancelled, patient = asyncio.ensure_future(frame), asyncio.ensure_future(frame)
        await waiter_blocks_on(cloth.fence)
        cancelled.cancel()
        with pytest.raises(asyncio.CancelledError):
            await cancelled
        cloth.fence.open()
        assert await patient is frame

    asyncio.run(main())
    assert (cloth.log, caplog.text) == (steps("cloth"), "")


def test_a_frame_outlives_the_loop_that_awaited_it(pipeline, cloth):
    frame, called = pipeline.simulate(0.01), threading.Event()

    async def main():
        awaiter = asyncio.ensure_future(frame)
        await waiter_blocks_on(cloth.fence)
        return awaiter

    assert asyncio.run(main()).cancelled()
    cloth.fence.open()
    frame.wait()
    pipeline.simulate(0.01).then(lambda _: called.set())
    pass_through(called)


def test_a_callback_can_run_a_loop_that_awaits_the_next_frame(pipeline, cloth):
    called, indices = threading.Event(), []

    async def step():
        indices.append((await pipeline.simulate(0.01)).index)
        called.set()

    pipeline.simulate(0.01).then(lambda _: asyncio.run(step()))
    cloth.fence.open()
    pass_through(called)
    assert indices == [1]
