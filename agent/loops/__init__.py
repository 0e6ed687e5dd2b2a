"""The strategies. Each is a function that makes a run's next move."""

from coprover.agent.attempt import Attempt
from coprover.agent.loops import h1, refine

LOOPS = {"h1": h1.next_move, "refine": refine.next_move}


async def next_move(attempt: Attempt) -> None:
    await LOOPS[attempt.state.active.strategy](attempt)
