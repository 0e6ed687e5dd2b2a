"""What the reflection model reads: an iteration, in ever shorter forms until one fits."""

from collections.abc import Iterator

from coprover.agent.journal.state import RunState
from coprover.agent.loops.messages import describe_submission, show_file
from coprover.agent.models.conversation import Message, Reply, Text, ToolCall, json_object
from coprover.agent.text.excerpts import VIEW_BYTES, cut_middle
from coprover.agent.workspace import feedback
from coprover.lean.text.diffs import unified_diff

# The most characters of each text, call or result.
TRANSCRIPT_STAGES = (1_000_000, 2_000, 400, 100)
FILE_STAGES = (VIEW_BYTES, 10_000, 2_500)


def inputs(state: RunState) -> Iterator[str]:
    """Longest first."""
    if state.active.reflection == "transcript":
        opened_with_progress = (
            state.iteration > 1 and state.dialogue.messages and isinstance(state.dialogue.messages[0], Text)
        )
        messages = state.dialogue.messages[1:] if opened_with_progress else state.dialogue.messages
        for size in TRANSCRIPT_STAGES:
            yield _framed(state, VIEW_BYTES, "\n\n".join(_entry(message, size) for message in messages))
    for size in FILE_STAGES:
        yield _framed(state, size, transcript=None)


def attempt_in_brief(state: RunState) -> str:
    """What the working file adds to the challenge, and what came of it."""
    file, size = state.file, FILE_STAGES[1]
    added = cut_middle(unified_diff(state.start.challenge.text, file.text, context=1), 2 * size)
    report = file.failure or feedback.render(file.text, file.check, state.active.assist, limit=size)
    verdict = cut_middle(describe_submission(state), size)
    return "\n\n".join(filter(None, [f"```diff\n{added}\n```", report, verdict, state.cycle.review]))


def for_review(state: RunState) -> str:
    assert state.dialogue.preamble
    return f"{state.dialogue.preamble.challenge}\n\n# The proposal\n\n{attempt_in_brief(state)}"


def _framed(state: RunState, size: int, transcript: str | None) -> str:
    file = state.file
    sections = {
        "Targets": "\n".join(f"{t.name} : {cut_middle(t.statement, size // 8)}" for t in state.start.challenge.targets),
        "The earlier notes": state.cycle.reflection,
        "The conversation": transcript,
        "The person's hints": "\n".join(state.hints.standing.values()) if transcript is None else None,
        "The working file at the end": "\n\n".join(show_file(file.text, file.check, size=size)),
        "Lean's report on it": file.failure
        or feedback.render(file.text, file.check, state.active.assist, limit=size // 2),
        "What Lean says is finished": cut_middle(state.cycle.facts, size // 4),
        "The submission": cut_middle(describe_submission(state), size // 2),
        "A reviewer's comment": cut_middle(state.cycle.review or "", size // 4),
    }
    shown = [f"# {title}\n\n{body}" for title, body in sections.items() if body]
    return "\n\n".join([*shown, "Now write the notes."])


def _entry(message: Message, size: int) -> str:
    if isinstance(message, Text):
        return f"[{message.source}]\n{message.text if message.source == 'person' else cut_middle(message.text, size)}"
    if isinstance(message, Reply):
        # Anthropic can refuse a request that has a model retell its thinking.
        parts = [("prover", message.text)]
        parts += [(f"prover calls {call.name}", _spelled_out(call)) for call in message.calls]
        return "\n\n".join(f"[{label}]\n{cut_middle(text, size)}" for label, text in parts if text)
    return f"[result of {message.name}]\n{cut_middle(message.text, size)}"


def _spelled_out(call: ToolCall) -> str:
    """Code without JSON's escapes, so that it can be copied into the notes."""
    if (arguments := json_object(call.arguments)) is None:
        return call.arguments
    return "\n".join(f"{name}: {value}" for name, value in arguments.items())
