"""Ringing for the person when a run needs them."""

from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.tui.controls.control import Control
from coprover.tui.widgets.keyboard import host_of

_STALLS: dict[events.PauseReason, str] = {
    "limit": "the run is at a limit",
    "stuck": "the prover has nothing new to try",
    "provider": "the model cannot be reached",
    "lean": "Lean is in trouble",
    "disk": "the disk is full",
    "source": "your file needs a look",
    "statement": "the statement has changed",
    "breakpoint": "at a breakpoint",
    "tool": "at a breakpoint",
}


class AlertControl(Control):
    # Each rings once, until the run has got past it.
    _retrying = _flagged = False

    def hear(self, update: events.Event | protocol.Live) -> None:
        match update:
            case events.Judged(verdict=verdict, interim=False) if verdict.accepted:
                self._alert(verdict.outcome)
            case events.Paused(reason=reason) if reason in _STALLS:
                self._alert(_STALLS[reason])
            case events.Ended(outcome="unsolved" | "error"):
                self._alert("the run has ended without a proof")
            case protocol.Activity(kind=protocol.Doing.RETRYING) if not self._retrying:
                self._retrying = True
                self._alert("the model is not answering")
            case events.Flagged(offer="assume open"):
                self._alert("the model leans on an open theorem")
            case events.Flagged() if not self._flagged:
                self._flagged = True
                self._alert("the run needs a look")
            case events.Edited():
                self._flagged = False
            case events.Replied():
                self._retrying = False

    def _alert(self, words: str) -> None:
        host_of(self.panes).alert(words)
