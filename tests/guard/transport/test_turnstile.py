import asyncio

from guard.transport.turnstile import Turnstile


async def test_a_flood_holds_up_neither_the_loop_nor_a_quiet_caller_nor_a_small_request():
    turnstile, order = Turnstile(), []

    async def request(name, caller, size):
        await turnstile.enter(caller, size)
        order.append(name)

    flood = [asyncio.create_task(request("flood", "a", 5_000_000)) for _ in range(300)]
    others = [asyncio.create_task(request(*each)) for each in (("small", "a", 100), ("quiet", "b", 5_000_000))]
    await asyncio.sleep(0)
    assert 0 < len(order) < 10
    flood.pop().cancel()
    await asyncio.gather(*flood, *others)
    assert (len(order), order.index("small") < 10, order.index("quiet") < 200) == (301, True, True)
    await turnstile.enter("a", 0)
