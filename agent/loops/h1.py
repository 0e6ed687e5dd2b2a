"""The h1 loop: take turns with the tools, submit, be judged, reflect, and begin a fresh conversation.

The stage is a fold over the journal, so going on after a crash is just making the next move.
"""

from coprover.agent.loops.definition import loop
from coprover.agent.loops.moves import Moves


@loop
async def h1(moves: Moves) -> None:
    state = moves.state
    match state.stage:
        case "opening":
            await moves.open_iteration()
        case "proving" if state.dialogue.pending_calls:
            await moves.run_tool()
        case "proving" if state.has_fallen_silent:
            moves.submit("no tool call", state.dialogue.last_reply.text if state.dialogue.last_reply else "")
        case "proving" if state.turn >= state.active.turns:
            moves.submit("turn limit")
        case "proving" if await moves.context_is_full():
            moves.submit("full context")
        case "proving":
            await moves.ask_prover()
        case "judging":
            await moves.judge()
        case "reflecting" if not state.cycle.surveyed:
            await moves.survey()
        case "reflecting":
            await moves.reflect()
