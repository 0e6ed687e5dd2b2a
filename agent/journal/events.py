"""Everything that can happen in a run.

A new event, or a new field whose default is what its absence meant, needs no new format. Changing what a written
event means needs a new `FORMAT`, and its old meaning in `migration`.
"""

import time
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, TypeAdapter

from coprover.agent.journal.stored_settings import Values
from coprover.agent.models.conversation import Charge, Fault, Reply, Text, ToolResult, ToolSpec
from coprover.lean.record import Record
from coprover.lean.server.check import Check, Finding
from coprover.lean.text.commands import Range
from coprover.lean.text.splices import Splice
from coprover.lean.validator.records import Challenge, Verdict

FORMAT = 2

Role = Literal["prover", "reflection"]
Outcome = Literal["proved", "disproved", "conditional", "unsolved", "stopped", "error"]
Submitter = Literal["model", "person", "turn limit", "no tool call", "full context", "server failure"]
PauseReason = Literal[
    "person", "step", "breakpoint", "tool", "limit", "stuck", "provider", "lean", "disk", "source", "statement"
]


def now() -> float:
    return round(time.time(), 3)


class BaseEvent(Record):
    at: float = Field(default_factory=now)
    listed: ClassVar[bool] = True
    """Whether it is a row of the transcript."""


class Inherited(Record):
    """The working file that a restated or polishing run begins with."""

    text: str
    marks: tuple[Range, ...]


class RunStarted(BaseEvent):
    type: Literal["run_started"] = "run_started"
    format: int = FORMAT
    file: Path
    home: Path | None = None
    """The folder that held the run when `file` was its file. If the run is elsewhere now, its project has moved."""
    saved_text: str | None = None
    """The person's file when the run began, where that is not the challenge's text. `apply` merges against it."""
    challenge: Challenge
    first_check: Check
    settings: Values
    lean_version: str
    restated_from: str | None = None
    own_text: str | None = None
    """The person's text, where the challenge has more: what their statements need of a model's."""
    inherited: Inherited | None = None
    polish: str | None = None
    """What the person asks of a run that polishes. Empty for the usual."""

    @property
    def file_text(self) -> str:
        return self.challenge.text if self.saved_text is None else self.saved_text

    @property
    def is_trusted(self) -> bool:
        """Whether the challenge is all the person's."""
        return self.own_text is None

    @property
    def has_models_text(self) -> bool:
        """Whether the challenge is a whole working file, as that of a restated run was in format 1."""
        return self.format == 1 and not self.is_trusted


class Rebased(BaseEvent):
    """The challenge was made anew, from the person's text as it is now."""

    type: Literal["rebased"] = "rebased"
    saved_text: str
    own_text: str
    challenge: Challenge
    first_check: Check
    news: str = ""
    """What the model is to hear beside the changes to the working file."""
    listed = False


class ChallengeConfirmed(BaseEvent):
    """The challenge, once all its proofs are compiled. The run began with what its skeleton showed."""

    type: Literal["challenge_confirmed"] = "challenge_confirmed"
    challenge: Challenge
    listed = False


class Upgraded(BaseEvent):
    """The first event of a newer format in an older journal. Release 0.1.0 stops at it, and prints its type."""

    type: Literal["needs_newer_coprover"] = "needs_newer_coprover"
    format: int = FORMAT
    file: Path
    home: Path | None
    settings: Values
    listed = False


class LoadedPlugin(Record):
    name: str
    sha256: str
    tools: tuple[ToolSpec, ...]


class EngineStarted(BaseEvent):
    type: Literal["engine_started"] = "engine_started"
    sandbox: str
    pid: int = 0
    plugins: tuple[LoadedPlugin, ...] = ()
    listed = False


class Forked(BaseEvent):
    """All before this event is a copy of the parent's journal. Cost and time start anew."""

    type: Literal["forked"] = "forked"
    parent: str
    new_conversation: bool = False


class SettingsChanged(BaseEvent):
    """Limits apply at once. The rest applies from the next iteration, unless `at_once`."""

    type: Literal["settings_changed"] = "settings_changed"
    changes: dict[str, Any]
    """What the person asked for, which is only shown."""
    values: dict[str, Any] | None = None
    """The resulting value of each setting that changed. Only format 1 lacks them."""
    at_once: bool = False


class Edited(BaseEvent):
    type: Literal["edited"] = "edited"
    version: int
    author: Literal["agent", "person", "harness"]
    splices: tuple[Splice, ...]
    call_id: str | None = None
    undoes: bool = False
    """It takes back the agent's last edit."""
    reason: str = ""
    fault: Fault | None = None
    """Why the harness took that back."""
    is_saved: bool = False
    """It comes from the person's own file. The `Rebased` that follows has their text with it."""

    @property
    def listed(self) -> bool:  # type: ignore[override]
        return self.author != "agent"


class Checked(BaseEvent):
    type: Literal["checked"] = "checked"
    version: int
    check: Check
    repeats: dict[int, int] = {}
    """Finding `i` has the text of the previous check's finding `repeats[i]`. Diagnostics count first, then goals."""
    listed = False

    @classmethod
    def after(cls, previous: Check, version: int, check: Check) -> Self:
        known = {finding.text: index for index, finding in enumerate(_findings(previous))}
        repeats = {index: known[found.text] for index, found in enumerate(_findings(check)) if found.text in known}
        return cls(version=version, check=_with_texts(check, dict.fromkeys(repeats, "")), repeats=repeats)

    def whole(self, previous: Check) -> Check:
        known = _findings(previous)
        return _with_texts(self.check, {index: known[source].text for index, source in self.repeats.items()})


class CheckFailed(BaseEvent):
    """Lean gave no answer for this version, and no edit of the agent's is left to take back."""

    type: Literal["check_failed"] = "check_failed"
    version: int
    reason: str


class CheckRestarted(BaseEvent):
    type: Literal["check_restarted"] = "check_restarted"
    keeps_answer: bool = False
    """Only the engine is new, so the check that there is can still be told to the model."""
    listed = False


class Reported(BaseEvent):
    """The present check has gone into the model's next message."""

    type: Literal["reported"] = "reported"
    listed = False


class Preamble(Record):
    """The start of every conversation."""

    system: str
    tools: tuple[ToolSpec, ...]
    challenge: str


class IterationStarted(BaseEvent):
    type: Literal["iteration_started"] = "iteration_started"
    number: int
    preamble: Preamble | None = None
    """None if it is the same as before."""
    progress: str = ""
    """The working file, feedback and reflection, as they were put to the model."""


class Said(BaseEvent):
    type: Literal["said"] = "said"
    message: Text
    about: Literal["hint", "changes", "nudge"]
    hint: int | None = None


class Replied(BaseEvent):
    type: Literal["replied"] = "replied"
    reply: Reply
    charge: Charge
    seconds: float
    context_tokens: int | None = None
    """The size of the model's context window, where it is known."""

    @property
    def listed(self) -> bool:  # type: ignore[override]
        return bool(self.reply.text or self.reply.thinking or not self.reply.calls)


class CallFailed(BaseEvent):
    """A model call that gave no reply. It may still have cost money."""

    type: Literal["call_failed"] = "call_failed"
    role: Role
    reason: str
    charge: Charge | None = None
    partial_text: str = ""


class ToolFinished(BaseEvent):
    type: Literal["tool_finished"] = "tool_finished"
    result: ToolResult
    seconds: float
    repeated: int = 0
    """How often the same call was made before, on the same text."""
    refused: bool = False
    """By the person, at a breakpoint."""


class SubmitRequested(BaseEvent):
    type: Literal["submit_requested"] = "submit_requested"
    listed = False


class Submitted(BaseEvent):
    type: Literal["submitted"] = "submitted"
    by: Submitter
    reason: str = ""
    fault: Fault | None = None
    """Why the proposal that was to be submitted could not be used."""


class Size(Record):
    """Of the proofs and helpers of a patch, without comments."""

    lines: int
    characters: int
    heartbeats: int | None
    warnings: int
    unused: tuple[tuple[str, str], ...]
    """Each theorem with a hypothesis that its proof does not use."""


class Judged(BaseEvent):
    type: Literal["judged"] = "judged"
    version: int
    digest: str
    verdict: Verdict
    text: str | None = None
    """The accepted text, if that is not the working file."""
    is_patch: bool = False
    """It is the person's text with the patch. In format 1 it was the working file, as the model left it."""
    working_text: str | None = None
    """What an accepted patch was made from, if that is no longer the working file."""
    last_look: bool = False
    """Made before the run rests, or when an edit seems to finish the file. If it fails, the iteration goes on."""
    unchanged: bool = False
    interim: bool = False
    """The proof is being polished, so the run goes on although it is accepted."""
    is_best: bool = False
    size: Size | None = None


class Tidied(BaseEvent):
    """A step of polishing that needs no model is over."""

    type: Literal["tidied"] = "tidied"
    listed = False


class Reflected(BaseEvent):
    type: Literal["reflected"] = "reflected"
    text: str
    author: Literal["model", "person", "harness"] = "model"
    charge: Charge | None = None
    seconds: float = 0


class Reviewed(BaseEvent):
    """In the `refine` loop, a model's comment on a proposal that compiles and was rejected."""

    type: Literal["reviewed"] = "reviewed"
    text: str
    charge: Charge | None = None
    seconds: float = 0


class Surveyed(BaseEvent):
    """What Lean says is finished, at the end of an iteration."""

    type: Literal["surveyed"] = "surveyed"
    proved: int
    facts: str
    listed = False


class HintChanged(BaseEvent):
    """Given, reworded, or withdrawn if `text` is None."""

    type: Literal["hint_changed"] = "hint_changed"
    id: int
    text: str | None


class Breakpoints(Record):
    on_error: bool = False
    on_rejection: bool = False
    on_reflection: bool = False
    at_cost: float | None = None
    before_tools: tuple[str, ...] = ()


class BreakpointsSet(BaseEvent):
    type: Literal["breakpoints_set"] = "breakpoints_set"
    breakpoints: Breakpoints
    listed = False


class Lent(BaseEvent):
    """An outside editor has a copy of the working file, or has handed one back if `copy_path` is None."""

    type: Literal["lent"] = "lent"
    copy_path: Path | None
    returned: str | None = None
    """The name of the returned copy's folder. None returns every copy."""


class Slept(BaseEvent):
    """The engine has not run for this long, as when a laptop sleeps. That is no active time."""

    type: Literal["slept"] = "slept"
    seconds: float
    listed = False


class Flagged(BaseEvent):
    """Something that the person should know."""

    type: Literal["flagged"] = "flagged"
    text: str
    offer: Literal["assume open"] | None = None
    """What they can do about it with one key."""


class Paused(BaseEvent):
    type: Literal["paused"] = "paused"
    reason: PauseReason
    detail: str = ""


class Continued(BaseEvent):
    type: Literal["continued"] = "continued"
    step: bool = False


class Ended(BaseEvent):
    """The engine has stopped. Unless a proof was accepted, the run can be resumed."""

    type: Literal["ended"] = "ended"
    outcome: Outcome
    detail: str = ""


Event = (
    RunStarted
    | Rebased
    | ChallengeConfirmed
    | Upgraded
    | EngineStarted
    | Forked
    | SettingsChanged
    | Edited
    | Checked
    | CheckFailed
    | CheckRestarted
    | Reported
    | IterationStarted
    | Said
    | Replied
    | CallFailed
    | ToolFinished
    | SubmitRequested
    | Submitted
    | Judged
    | Tidied
    | Reflected
    | Reviewed
    | Surveyed
    | HintChanged
    | BreakpointsSet
    | Lent
    | Slept
    | Flagged
    | Paused
    | Continued
    | Ended
)
EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


def encode(event: Event) -> bytes:
    return event.model_dump_json().encode() + b"\n"


def _findings(check: Check) -> list[Finding]:
    return [*check.diagnostics, *check.goals]


def _with_texts(check: Check, texts: dict[int, str]) -> Check:
    if not texts:
        return check
    found = [f.model_copy(update={"text": texts[i]}) if i in texts else f for i, f in enumerate(_findings(check))]
    split = len(check.diagnostics)
    return check.model_copy(update={"diagnostics": tuple(found[:split]), "goals": tuple(found[split:])})
