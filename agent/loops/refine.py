"""The AxProverBase loop: search once, propose a whole proof, hear the compiler and the reviewer, and remember."""

import re

from coprover.agent import reflection
from coprover.agent.attempt import Attempt
from coprover.agent.conversation import Reply, ToolCall
from coprover.agent.journal import events
from coprover.agent.journal.state import RunState
from coprover.agent.settings import PROPOSE
from coprover.agent.tools.proposing import Proposal, propose

TURNS = 3
"""One to search, one to propose, and one to mend a call."""
_CODE_BLOCK = re.compile(r"^```(?:lean4?)?\n(.*?)^```", re.DOTALL | re.MULTILINE)
_ATTEMPT = re.compile(r"^(?=## Attempt \d+$)", re.MULTILINE)


async def next_move(attempt: Attempt) -> None:
    state = attempt.state
    match state.stage:
        case "opening":
            await attempt.open_iteration()
        case "proving" if state.pending_calls and _is_late_search(state, state.pending_calls[0]):
            attempt.run.decline_call(f"The round of searches is over. Call `{PROPOSE}`.")
        case "proving" if state.pending_calls:
            await attempt.run_tool()
        case "proving" if state.silent_replies and (proposal := _written_out(state.last_reply)):
            if await attempt.may_edit():
                attempt.submit("model", await propose(attempt.bench, proposal))
        case "proving" if state.silent_replies > 1 or state.turn >= TURNS:
            attempt.submit("no tool call" if state.silent_replies else "turn limit")
        case "proving":
            await attempt.ask_prover()
        case "judging":
            await attempt.judge()
        case "reflecting" if not state.surveyed:
            await attempt.survey()
        case "reflecting" if _needs_review(state):
            await attempt.review()
        case "reflecting" if state.active.memory == "notes":
            await attempt.reflect()
        case "reflecting":
            attempt.run.record(events.Reflected(text=_last_attempts(state), author="harness"))


def _is_late_search(state: RunState, call: ToolCall) -> bool:
    return state.turn > 1 and call.name != PROPOSE


def _written_out(reply: Reply | None) -> Proposal | None:
    """Models that were trained to prove answer with a block of code, and not with a call."""
    blocks = _CODE_BLOCK.findall(reply.text) if reply else []
    return Proposal(code=blocks[-1]) if blocks else None


def _needs_review(state: RunState) -> bool:
    """What the compiler finds wrong needs no second opinion."""
    compiles = not (state.file.check.errors or state.file.check.goals or state.file.failure)
    return state.active.reviewer and compiles and state.review is None


def _last_attempts(state: RunState) -> str:
    if state.active.memory == "none":
        return ""
    earlier = [part.strip() for part in _ATTEMPT.split(state.reflection) if part.strip()]
    latest = f"## Attempt {state.iteration}\n\n{reflection.attempt_in_brief(state)}"
    return "\n\n".join([*earlier, latest][-state.active.history :])
