"""A loop is a coroutine that looks at the run's state and makes one move. The engine calls it until the run ends."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from coprover.agent.loops.moves import Moves


@dataclass(frozen=True)
class Loop:
    function: Callable[[Moves], Awaitable[None]]

    async def __call__(self, moves: Moves) -> None:
        await self.function(moves)


def loop(function: Callable[[Moves], Awaitable[None]]) -> Loop:
    """Makes a coroutine a loop, which `--strategy` knows by the function's name."""
    return Loop(function)
