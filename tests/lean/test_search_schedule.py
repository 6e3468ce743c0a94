import asyncio

from lsp_prover.core.deadline import Deadline
from lsp_prover.lean.search.schedule import Ask, drive, first


def runner(name, steps, result=None):
    for _ in range(steps):
        yield Ask(name, {})
    return result


async def run(job, width=1, seconds=600):
    """Every request costs 1000. Gives the result, and who asked in order."""
    asked = []

    async def send(wish):
        asked.append(wish.handler)
        if wish.handler == "hangs":
            await asyncio.Event().wait()
        return None, 1000

    return await drive(job, send, lambda: width, Deadline.after(seconds)), asked


async def test_work_is_shared_by_weight():
    result, asked = await run(first([(3, runner("heavy", 30, "won")), (1, runner("light", 100, "lost"))]))
    assert result == "won"
    assert 9 <= asked.count("light") <= 11


async def test_a_wide_branch_gets_no_more_than_its_weight():
    wide = first([(1, runner("wide", 100)) for _ in range(20)])
    _, asked = await run(first([(1, wide), (1, runner("narrow", 10, "won"))]))
    assert asked.count("wide") <= 11


async def test_a_race_ends_at_its_limit():
    result, asked = await run(first([(1, runner("slow", 100, "won"))], limit=4500))
    assert (result, len(asked)) == (None, 5)


async def test_a_request_that_hangs_stops_neither_a_winner_nor_the_deadline():
    result, _ = await run(first([(1, runner("hangs", 1)), (1, runner("quick", 2, "won"))]), width=2)
    assert result == "won"
    result, _ = await run(runner("hangs", 1, "won"), seconds=0.05)
    assert result is None
