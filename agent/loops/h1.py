"""The h1 loop: take turns with the tools, submit, be judged, reflect, and begin a fresh conversation.

The stage is a fold over the journal, so going on after a crash is just making the next move.
"""

from coprover.agent.attempt import Attempt


async def next_move(attempt: Attempt) -> None:
    state = attempt.state
    match state.stage:
        case "opening":
            await attempt.open_iteration()
        case "proving" if state.pending_calls:
            await attempt.run_tool()
        case "proving" if state.silent_replies > 1:
            attempt.submit("no tool call", state.last_reply.text if state.last_reply else "")
        case "proving" if state.turn >= state.active.turns:
            attempt.submit("turn limit")
        case "proving" if await attempt.context_is_full():
            attempt.submit("full context")
        case "proving":
            await attempt.ask_prover()
        case "judging":
            await attempt.judge()
        case "reflecting" if not state.surveyed:
            await attempt.survey()
        case "reflecting":
            await attempt.reflect()
