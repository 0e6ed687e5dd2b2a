"""A plug-in with one loop. Try it with `coprover prove Lists.lean --plugin eager_loop.py --strategy eager`."""

import coprover


@coprover.loop
async def eager(moves: coprover.Moves) -> None:
    """h1, but the file is submitted after every third turn."""
    state = moves.state
    if state.stage == "proving" and state.turn >= 3 and not state.dialogue.pending_calls:
        moves.submit("turn limit")
    else:
        await coprover.h1(moves)
