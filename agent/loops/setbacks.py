"""Trouble with a server that a run goes on through: the person is told, and the run parks if it keeps coming."""

from coprover.agent.journal import events
from coprover.agent.models.base import Refused, RequestFailed
from coprover.agent.models.conversation import Reply
from coprover.agent.run.halt import Halt
from coprover.agent.run.run import Run

MOST_IN_A_ROW = 3
USEFUL_TURNS = 5
"""An iteration that fails later than this has done some work, and has probably filled the context."""


class Setbacks:
    """Counts from the engine's start, like the retries of a request."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._iterations: dict[events.Role, list[int]] = {}

    def of_prover(self, failure: RequestFailed) -> None:
        """Notes a failed turn. Raises `Halt` unless a fresh conversation is worth trying."""
        turn = self._run.state.turn
        if turn == 0 or isinstance(failure, Refused):
            raise Halt("provider", str(failure)) from None
        if turn < USEFUL_TURNS:
            self._count("prover", failure)
        self._run.record(events.Flagged(text=f"{failure.cause} The run goes on with a shorter conversation."))

    def of_reflection(self, failure: RequestFailed) -> None:
        """Notes a failed reflection. Raises `Halt` unless the run should go on without new notes."""
        if not isinstance(failure, Refused):
            self._count("reflection", failure)
        self._run.record(events.Flagged(text=f"No reflection was made, so the earlier notes stay. {failure.cause}"))

    def look_for_unread_call(self, reply: Reply) -> None:
        """Tells the person of a reply that may hold a call in markup that nobody has read."""
        state = self._run.state
        offered = state.dialogue.preamble.tools if state.dialogue.preamble else ()
        words = (*(spec.name for spec in offered), "tool_call", "function_call")
        has_called = any(isinstance(message, Reply) and message.calls for message in state.dialogue.messages)
        if state.dialogue.silent_replies == 1 and not has_called and any(word in reply.text.lower() for word in words):
            text = (
                "The model seems to have written a tool call as text, and it could not be read. Its server may lack a"
                " tool-call parser or chat template for it: see --tool-call-parser in vLLM and SGLang, --jinja in"
                " llama.cpp, or the model's template in Ollama."
            )
            self._run.record(events.Flagged(text=text))

    def _count(self, role: events.Role, failure: RequestFailed) -> None:
        iteration, earlier = self._run.state.iteration, self._iterations.pop(role, [])
        in_a_row = [*earlier, iteration] if iteration - 1 in earlier else [iteration]
        if len(in_a_row) >= MOST_IN_A_ROW:
            raise Halt("provider", f"For {len(in_a_row)} iterations in a row: {failure}") from None
        self._iterations[role] = in_a_row
