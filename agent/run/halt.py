"""Why a run cannot go on by itself."""

from coprover.agent.journal.events import PauseReason
from coprover.agent.journal.state import RunState
from coprover.agent.models.catalog import OUTSIDE, TACTICS
from coprover.agent.text.amounts import counted

FREE_REPEATS = 8


class Halt(Exception):
    """Why a run cannot go on. If a person is watching, it pauses for them. If not, it ends and can be resumed."""

    def __init__(self, reason: PauseReason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


def limit_reached(state: RunState) -> str | None:
    settings = state.settings
    if state.cost_usd >= settings.budget and state.may_spend:
        return f"The budget of ${settings.budget:g} is spent."
    if settings.time_limit and state.bill.active_seconds >= settings.time_limit:
        return f"The time limit of {settings.time_limit:g} s is reached."
    if settings.iterations and state.iteration >= settings.iterations and state.stage in ("reflecting", "opening"):
        return f"The limit of {counted(settings.iterations, 'iteration')} is reached."
    return None


def enforce_limits(state: RunState) -> None:
    if limit := limit_reached(state):
        raise Halt("limit", limit)


def enforce_progress(state: RunState) -> None:
    """Halts a free model that goes in circles, as no budget will. `tactics` and an outside agent stop by themselves."""
    repeats = state.repeats.in_a_row >= FREE_REPEATS and state.stage in ("reflecting", "opening")
    if repeats and state.settings.model not in (TACTICS, OUTSIDE):
        raise Halt(
            "stuck",
            f"The model repeats itself: {FREE_REPEATS} iterations in a row ended with a file that was already "
            "rejected. Give a hint, edit the file or change the model.",
        )
