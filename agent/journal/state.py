"""A run as it stands: the fold of its events. The engine and every viewer compute the same one."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from coprover.agent import splices
from coprover.agent.conversation import Charge, Conversation, Message, Reply, Text, ToolCall, Usage
from coprover.agent.journal import events
from coprover.agent.settings import Settings
from coprover.agent.splices import Splice
from coprover.lean.check import Check

UNDO_DEPTH = 50

Stage = Literal["opening", "proving", "judging", "reflecting"]


class Folded(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Undo(Folded):
    version: int
    splices: list[Splice]


class WorkingText(Folded):
    text: str
    version: int = 0
    last_edit: events.Edited | None = None
    undo: list[Undo] = []
    """For each of the agent's edits, oldest first, the edit that takes it back."""
    check: Check = Check()
    checked_version: int = 0
    failure: str | None = None
    """Why `checked_version` has no check. `check` is then an older version's."""
    good_version: int = 0
    """The last version with a settled check."""
    person_version: int = 0
    text_told: str | None = None
    """The text as the model knows it, if the person has changed it since."""
    reverts_untold: list[str] = []

    def edit(self, event: events.Edited) -> None:
        if event.undoes:
            self.undo.pop()
        elif event.author == "agent":
            inverse = Undo(version=event.version, splices=splices.invert(self.text, event.splices))
            self.undo = [*self.undo[1 - UNDO_DEPTH :], inverse]
        else:
            self._keep_undo_clear_of(list(event.splices))
        if event.author == "person":
            self.person_version = event.version
            self.text_told = self.text if self.text_told is None else self.text_told
        elif event.author == "harness":
            self.reverts_untold.append(event.reason)
        self.text, self.version, self.last_edit = splices.apply(self.text, event.splices), event.version, event

    def _keep_undo_clear_of(self, edit: list[Splice]) -> None:
        """The agent's undo must not take back the person's edit. One that they have built on is no longer undoable."""
        kept: list[Undo] = []
        for step in reversed(self.undo):
            try:
                moved, edit = splices.rebase(step.splices, over=edit), splices.rebase(edit, over=step.splices)
            except splices.Conflict:
                break
            kept.append(Undo(version=step.version, splices=moved))
        self.undo = kept[::-1]

    @property
    def answered(self) -> bool:
        return self.checked_version == self.version

    @property
    def settled(self) -> bool:
        return self.answered and (self.check.settled or self.failure is not None)


class Hint(Folded):
    text: str | None
    """None once it is withdrawn."""
    told: str | None = None
    """The wording that the current conversation has."""


class Spending(Folded):
    usd: float = 0
    calls: int = 0
    usage: Usage = Usage()

    def add(self, charge: Charge) -> None:
        self.usd += charge.usd
        self.calls += 1
        total = {name: count + getattr(charge.usage, name) for name, count in self.usage}
        self.usage = Usage(**total | {"estimated": bool(total["estimated"])})


class Chapter(Folded):
    """Where an iteration is in the journal, and how things stood at its end. Chapter 0 precedes the first."""

    offset: int
    at: float
    rows: int = 0
    turns: int = 0
    usd: float = 0
    proved: int | None = None
    open_goals: int = 0
    errors: int = 0
    reflection_offset: int | None = None


class RunState(Folded):
    start: events.RunStarted
    settings: Settings
    active: Settings
    """The settings that the current iteration began with."""
    file: WorkingText
    offset: int = 0
    """The length of the journal that has been folded."""
    chapters: list[Chapter] = []
    parent: str | None = None
    sandbox: str = ""
    engine_pid: int = 0

    stage: Stage = "opening"
    iteration: int = 0
    turn: int = 0
    preamble: events.Preamble | None = None
    messages: list[Message] = []
    pending_calls: list[ToolCall] = []
    call_has_edited: bool = False
    calls_on_this_text: dict[str, int] = {}
    silent_replies: int = 0
    context_used: int = 0
    context_tokens: int | None = None
    submit_requested: bool = False
    submission: events.Submitted | None = None
    judged: events.Judged | None = None
    accepted_text: str | None = None
    facts: str = ""
    surveyed: bool = False
    review: str | None = None
    reflection: str = ""
    reflected_in: int = 0

    hints: dict[int, Hint] = {}
    helped: bool = False
    lent: events.Lent | None = None
    breakpoints: events.Breakpoints = events.Breakpoints()
    paused: events.Paused | None = None
    judge_while_paused: bool = False
    call_allowed: bool = False
    step_replies: int | None = None
    """How many more model calls a single step may make."""
    ended: events.Ended | None = None

    spending: dict[events.Role, Spending] = {}
    active_seconds: float = 0
    last_event_at: float = 0

    @classmethod
    def begin(cls, start: events.RunStarted, size: int) -> Self:
        file = WorkingText(text=start.challenge.text, check=start.first_check)
        state = cls(start=start, settings=start.settings, active=start.settings, file=file, last_event_at=start.at)
        state.chapters = [Chapter(offset=0, at=start.at)]
        state.apply(start, size)
        return state

    @property
    def cost_usd(self) -> float:
        return sum(spending.usd for spending in self.spending.values())

    @property
    def may_spend(self) -> bool:
        """A change of model waits for the next iteration, so the earlier choice counts too."""
        models = (name for each in (self.settings, self.active) for name in (each.model, each.reflection_model))
        return any(name not in (None, "tactics") for name in models)

    @property
    def last_reply(self) -> Reply | None:
        return next((message for message in reversed(self.messages) if isinstance(message, Reply)), None)

    @property
    def standing_hints(self) -> dict[int, str]:
        return {number: hint.text for number, hint in self.hints.items() if hint.text is not None}

    @property
    def has_news(self) -> bool:
        """The person has said or done something that the model has not been told."""
        return self.file.text_told is not None or any(hint.text != hint.told for hint in self.hints.values())

    def conversation(self) -> Conversation:
        assert self.preamble
        opening = Text(text=self.preamble.challenge, ends_preamble=True)
        key = f"coprover-{self.start.at}"
        return Conversation(self.preamble.system, self.preamble.tools, [opening, *self.messages], key)

    def apply(self, event: events.Event, size: int) -> None:
        """`size` is the length of the event's line."""
        if not (self.paused or self.ended or isinstance(event, events.EngineStarted | events.Forked)):
            self.active_seconds += max(event.at - self.last_event_at, 0)
        self.last_event_at = event.at
        self._apply_to_file(event)
        self._apply_to_loop(event)
        self._apply_to_control(event)
        chapter = self.chapters[-1]
        chapter.rows += event.listed
        chapter.turns, chapter.usd = self.turn, self.cost_usd
        chapter.open_goals, chapter.errors = len(self.file.check.goals), len(self.file.check.errors)
        self.offset += size

    def _apply_to_file(self, event: events.Event) -> None:
        file = self.file
        match event:
            case events.Edited():
                file.edit(event)
                self.calls_on_this_text = {}
                self.call_has_edited |= event.author == "agent"
                self.helped |= event.author == "person"
            case events.Checked():
                file.check, file.checked_version, file.failure = event.whole(file.check), event.version, None
                if file.check.settled:
                    file.good_version = event.version
            case events.CheckFailed():
                file.checked_version, file.failure = event.version, event.reason
            case events.CheckRestarted():
                file.checked_version, file.failure = -1, None
            case events.IterationStarted() | events.Said(about="changes"):
                file.text_told, file.reverts_untold = None, []
            case events.ToolFinished():
                # A tool's result reports the edits that were taken back.
                file.reverts_untold = []

    def _apply_to_loop(self, event: events.Event) -> None:
        match event:
            case events.IterationStarted():
                self.stage, self.iteration, self.turn, self.active = "proving", event.number, 0, self.settings
                self.preamble = event.preamble or self.preamble
                self.messages = [Text(text=event.progress)] if event.progress else []
                self.pending_calls, self.calls_on_this_text = [], {}
                self.silent_replies = self.context_used = 0
                self.hints = {number: Hint(text=hint.text) for number, hint in self.hints.items()}
                self.chapters.append(Chapter(offset=self.offset, at=event.at))
            case events.Said():
                self.messages.append(event.message)
                if event.hint is not None:
                    self.hints[event.hint].told = self.hints[event.hint].text
            case events.Replied():
                self.messages.append(event.reply)
                self.turn += 1
                self.pending_calls, self.call_has_edited = list(event.reply.calls), False
                silent = not event.reply.calls and event.reply.stop != "exhausted"
                self.silent_replies = self.silent_replies + 1 if silent else 0
                self.context_used = event.charge.usage.input + event.charge.usage.output
                self.context_tokens = event.context_tokens
                self._pay("prover", event.charge)
            case events.CallFailed() if event.charge:
                self.spending.setdefault(event.role, Spending()).add(event.charge)
            case events.ToolFinished():
                self.messages.append(event.result)
                call = self.pending_calls.pop(0)
                self.calls_on_this_text[call_key(call)] = self.calls_on_this_text.get(call_key(call), 0) + 1
                self.call_has_edited = self.call_allowed = False
                self.helped |= event.refused
            case events.Submitted():
                self.stage, self.submission, self.submit_requested = "judging", event, False
                self.judge_while_paused = event.by == "person"
            case events.Judged():
                self._judge(event)
            case events.Surveyed():
                self.facts, self.surveyed, self.chapters[-1].proved = event.facts, True, event.proved
            case events.Reviewed():
                self.review = event.text
                if event.charge:
                    self._pay("reflection", event.charge)
            case events.Reflected():
                self._reflect(event)

    def _judge(self, event: events.Judged) -> None:
        self.judged, self.judge_while_paused = event, False
        if event.verdict.accepted:
            self.accepted_text = self.file.text if event.text is None else event.text
        if not event.last_look:
            self.pending_calls, self.surveyed, self.review = [], False, None
            self.stage = "opening" if self.reflected_in == self.iteration else "reflecting"

    def _reflect(self, event: events.Reflected) -> None:
        self.reflection = event.text
        self.chapters[-1].reflection_offset = self.offset
        self.helped |= event.author == "person"
        if event.author != "person" and self.stage == "reflecting":
            self.stage, self.reflected_in = "opening", self.iteration
        if event.charge:
            self._pay("reflection", event.charge)

    def _pay(self, role: events.Role, charge: Charge) -> None:
        self.spending.setdefault(role, Spending()).add(charge)
        if self.step_replies:
            self.step_replies -= 1

    def _apply_to_control(self, event: events.Event) -> None:
        match event:
            case events.EngineStarted():
                self.sandbox, self.ended, self.paused, self.step_replies = event.sandbox, None, None, None
                self.engine_pid = event.pid
            case events.Forked():
                self.parent, self.spending, self.active_seconds, self.lent = event.parent, {}, 0, None
                self.ended = self.paused = None
                self.submit_requested = False
                if event.new_conversation:
                    self.stage = "opening"
            case events.SettingsChanged():
                self.settings = self.settings.changed(event.changes)
                if event.at_once:
                    self.active = self.settings
            case events.SubmitRequested():
                self.submit_requested = True
            case events.HintChanged():
                self.hints.setdefault(event.id, Hint(text=None)).text = event.text
                self.helped = True
            case events.BreakpointsSet():
                self.breakpoints = event.breakpoints
            case events.Lent():
                self.lent = event if event.copy_path else None
            case events.Paused():
                self.paused, self.judge_while_paused, self.step_replies = event, False, None
            case events.Continued():
                self.call_allowed = self.paused is not None and self.paused.reason == "tool"
                self.paused, self.step_replies = None, (0 if self.pending_calls else 1) if event.step else None
            case events.Ended():
                self.ended = event


def call_key(call: ToolCall) -> str:
    return f"{call.name} {call.arguments}"
