"""The AxProverBase loop: search once, propose a whole proof, hear the compiler and the reviewer, and remember."""

import re

from coprover.agent.journal import events
from coprover.agent.journal.state import RunState
from coprover.agent.loops import reflection
from coprover.agent.loops.definition import loop
from coprover.agent.loops.moves import Moves
from coprover.agent.models.conversation import Reply, ToolCall
from coprover.agent.settings.settings import PROPOSE
from coprover.agent.tools.proposal import propose

TURNS = 3
"""One to search, one to propose, and one to mend a call."""
_CODE_BLOCK = re.compile(r"^```(?:lean4?)?\n(.*?)^```", re.DOTALL | re.MULTILINE)
_ATTEMPT = re.compile(r"^(?=## Attempt \d+$)", re.MULTILINE)


@loop
async def refine(moves: Moves) -> None:
    state = moves.state
    match state.stage:
        case "opening":
            await moves.open_iteration()
        case "proving" if state.dialogue.pending_calls and _is_late_search(state, state.dialogue.pending_calls[0]):
            moves.run.decline_call(f"The round of searches is over. Call `{PROPOSE}`.")
        case "proving" if state.dialogue.pending_calls:
            await moves.run_tool()
        case "proving" if state.dialogue.silent_replies and (code := _written_out(state.dialogue.last_reply)):
            if await moves.may_edit():
                moves.run.record(await propose(moves.bench, code))
        case "proving" if state.has_fallen_silent or state.turn >= TURNS:
            moves.submit("no tool call" if state.dialogue.silent_replies else "turn limit")
        case "proving":
            await moves.ask_prover()
        case "judging":
            await moves.judge()
        case "reflecting" if not state.cycle.surveyed:
            await moves.survey()
        case "reflecting" if _needs_review(state):
            await moves.review()
        case "reflecting" if state.active.memory == "notes":
            await moves.reflect()
        case "reflecting":
            moves.run.record(events.Reflected(text=_last_attempts(state), author="harness"))


def _is_late_search(state: RunState, call: ToolCall) -> bool:
    return state.turn > 1 and call.name != PROPOSE


def _written_out(reply: Reply | None) -> str | None:
    """Models that were trained to prove answer with a block of code, and not with a call."""
    blocks = _CODE_BLOCK.findall(reply.text) if reply else []
    return blocks[-1] if blocks else None


def _needs_review(state: RunState) -> bool:
    """What the compiler finds wrong needs no second opinion."""
    compiles = not (state.file.check.errors or state.file.check.goals or state.file.failure)
    return state.active.reviewer and compiles and state.cycle.review is None


def _last_attempts(state: RunState) -> str:
    if state.active.memory == "none":
        return ""
    earlier = [part.strip() for part in _ATTEMPT.split(state.cycle.reflection) if part.strip()]
    latest = f"## Attempt {state.iteration}\n\n{reflection.attempt_in_brief(state)}"
    return "\n\n".join([*earlier, latest][-state.active.history :])
