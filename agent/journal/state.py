"""A run as it stands: the fold of its events. The engine and every viewer compute the same one."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from coprover.agent.conversation import Charge, Conversation, Message, Reply, Text, ToolCall, Usage
from coprover.agent.journal import events, migration
from coprover.agent.journal.stored_settings import StoredSettings, settings_of, values_of
from coprover.agent.relocation import Relocation
from coprover.agent.settings import Settings
from coprover.lean import splices
from coprover.lean.check import Check
from coprover.lean.commands import Range
from coprover.lean.patch.authorship import Authorship
from coprover.lean.splices import Splice

UNDO_DEPTH = 50
DIGESTS_KEPT = 20

Stage = Literal["opening", "proving", "judging", "reflecting"]


class Folded(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Undo(Folded):
    version: int
    splices: list[Splice]


class WorkingText(Folded):
    text: str
    authorship: Authorship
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
    edits_untold: list[tuple[str, str]] = []
    """The text before and after each series of those changes. The agent's own edits can lie between two."""
    reverts_untold: list[str] = []

    def edit(self, event: events.Edited) -> None:
        text = splices.apply(self.text, event.splices)
        if event.undoes:
            self.undo.pop()
        elif event.author == "agent":
            inverse = Undo(version=event.version, splices=splices.invert(self.text, event.splices))
            self.undo = [*self.undo[1 - UNDO_DEPTH :], inverse]
        else:
            self._keep_undo_clear_of(list(event.splices))
        self.authorship = self.authorship.after(self.text, event.splices, by_person=event.author == "person")
        if event.author == "person":
            self.person_version = event.version
            self.text_told = self.text if self.text_told is None else self.text_told
            goes_on = self.edits_untold and self.edits_untold[-1][1] == self.text
            before = self.edits_untold.pop()[0] if goes_on else self.text
            self.edits_untold.append((before, text))
        elif self.text_told is not None:
            with suppress(splices.Conflict):
                self.text_told = splices.merge(self.text, self.text_told, text)
        if event.author == "harness":
            self.reverts_untold.append(event.reason)
        self.text, self.version, self.last_edit = text, event.version, event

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
    format: int
    stored_settings: dict[str, Any]
    """The values of `settings`, under the journal's own names."""
    settings: StoredSettings
    active: StoredSettings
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
    digests: list[str] = []
    """Of the texts that were judged last."""
    free_repeats: int = 0
    """How many iterations in a row cost nothing, had no help, and ended with a text that had been judged before."""
    accepted_text: str | None = None
    facts: str = ""
    surveyed: bool = False
    review: str | None = None
    reflection: str = ""
    reflected_in: int = 0

    hints: dict[int, Hint] = {}
    helped: bool = False
    loans: list[Path] = []
    """The copies that outside editors have."""
    breakpoints: events.Breakpoints = events.Breakpoints()
    paused: events.Paused | None = None
    continued_at: float = 0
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
        start = migration.migrated_start(start)
        text, marks = (start.inherited.text, start.inherited.marks) if start.inherited else (start.challenge.text, ())
        authorship = Authorship(own=start.own_text or start.challenge.text, marks=marks)
        file = WorkingText(text=text, authorship=authorship, check=start.first_check)
        if text != start.challenge.text:
            file.checked_version = -1
        settings = settings_of(start.settings)
        state = cls(
            start=start,
            format=start.format,
            stored_settings=start.settings,
            settings=settings,
            active=settings,
            file=file,
            chapters=[Chapter(offset=0, at=start.at)],
            last_event_at=start.at,
        )
        state.apply(start, size)
        return state

    def relocate(self, relocation: Relocation, folder: Path) -> None:
        """Makes each path lead to where its file is now. The run is in `folder`."""
        start = self.start
        place = {"file": relocation.of(start.file), "home": relocation.home}
        self.start = start.model_copy(update=place | {"settings": relocation.within(start.settings)})
        self._store(relocation.within(self.stored_settings))
        self.active = settings_of(relocation.within(values_of(self.active)))
        self.loans = [folder.joinpath(*copy.parts[-3:]) for copy in self.loans]

    def upgrade(self) -> events.Upgraded:
        """The event that must precede any other, if `format` is an older one."""
        return events.Upgraded(file=self.start.file, home=self.start.home, settings=self.stored_settings)

    def change_to(self, settings: Settings, changes: dict[str, Any], at_once: bool) -> events.SettingsChanged:
        """The event that makes these the settings."""
        old = values_of(self.settings)
        values = {name: value for name, value in values_of(settings).items() if value != old[name]}
        return events.SettingsChanged(changes=changes or values, values=values, at_once=at_once)

    @property
    def cost_usd(self) -> float:
        return sum(spending.usd for spending in self.spending.values())

    @property
    def result(self) -> tuple[str, tuple[Range, ...]]:
        """The working text that a patch is made from, and where the person has typed in it."""
        judged = self.judged if self.accepted_text is not None else None
        if judged and judged.version != self.file.version:
            return judged.working_text or self.accepted_text or "", ()
        return self.file.text, self.file.authorship.marks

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

    def active_by(self, now: float) -> float:
        """The active seconds at a time since the last event."""
        return self.active_seconds + (0 if self.paused or self.ended else max(now - self.last_event_at, 0))

    def conversation(self) -> Conversation:
        assert self.preamble
        opening = Text(text=self.preamble.challenge, ends_preamble=True)
        key = f"coprover-{self.start.at}"
        return Conversation(self.preamble.system, self.preamble.tools, [opening, *self.messages], key)

    def apply(self, event: events.Event, size: int) -> None:
        """`size` is the length of the event's line."""
        event = migration.migrated(event, self.stored_settings)
        if not isinstance(event, events.Upgraded | events.EngineStarted | events.Forked):
            self.active_seconds = self.active_by(event.at - (event.seconds if isinstance(event, events.Slept) else 0))
        self.last_event_at = event.at
        self._apply_to_file(event)
        self._apply_to_loop(event)
        self._apply_to_control(event)
        self._count_repeats(event)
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
            case events.Rebased():
                own_text = None if event.own_text == event.challenge.text else event.own_text
                new = {"saved_text": event.saved_text, "challenge": event.challenge, "first_check": event.first_check}
                self.start = self.start.model_copy(update=new | {"own_text": own_text, "format": events.FORMAT})
                file.authorship = file.authorship.model_copy(update={"own": event.own_text})
            case events.Checked():
                file.check, file.checked_version, file.failure = event.whole(file.check), event.version, None
                if file.check.settled:
                    file.good_version = event.version
            case events.CheckFailed():
                file.checked_version, file.failure = event.version, event.reason
            case events.CheckRestarted():
                file.checked_version, file.failure = -1, None
            case events.IterationStarted() | events.Said(about="changes"):
                file.text_told, file.edits_untold, file.reverts_untold = None, [], []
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
                self.pending_calls = list(event.reply.calls)
                self.call_has_edited = self.call_allowed = False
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

    def _count_repeats(self, event: events.Event) -> None:
        match event:
            case events.Judged(last_look=False):
                self.free_repeats = self.free_repeats + 1 if event.digest in self.digests else 0
                self.digests = [*self.digests[1 - DIGESTS_KEPT :], event.digest]
            case events.Replied(charge=Charge(usd=usd)) | events.Reflected(charge=Charge(usd=usd)) if usd:
                self.free_repeats = 0
            case events.Edited(author="person") | events.Reflected(author="person") | events.HintChanged():
                self.free_repeats = 0
            case events.SubmitRequested() | events.SettingsChanged() | events.Paused(reason="stuck") | events.Ended():
                self.free_repeats = 0

    def _store(self, values: dict[str, Any]) -> None:
        self.stored_settings, self.settings = values, settings_of(values)

    def _apply_to_control(self, event: events.Event) -> None:
        match event:
            case events.Upgraded():
                self.start = self.start.model_copy(update={"file": event.file, "home": event.home})
                self.format = event.format
                self._store(event.settings)
            case events.EngineStarted():
                self.sandbox, self.ended, self.paused, self.step_replies = event.sandbox, None, None, None
                self.engine_pid = event.pid
            case events.Forked():
                self.parent, self.spending, self.active_seconds, self.loans = event.parent, {}, 0, []
                self.ended = self.paused = None
                self.submit_requested = False
                if event.new_conversation:
                    self.stage = "opening"
            case events.SettingsChanged():
                self._store(self.stored_settings | (event.values or {}))
                if event.at_once:
                    self.active = self.settings
            case events.SubmitRequested():
                self.submit_requested = True
            case events.HintChanged():
                self.hints.setdefault(event.id, Hint(text=None)).text = event.text
                self.helped = True
            case events.BreakpointsSet():
                self.breakpoints = event.breakpoints
            case events.Lent() if event.copy_path:
                self.loans.append(event.copy_path)
            case events.Lent():
                self.loans = [copy for copy in self.loans if event.returned not in (None, copy.parent.name)]
            case events.Paused():
                self.paused, self.judge_while_paused, self.step_replies = event, False, None
            case events.Continued():
                self.continued_at = event.at
                self.call_allowed = self.paused is not None and self.paused.reason == "tool"
                self.paused, self.step_replies = None, (0 if self.pending_calls else 1) if event.step else None
            case events.Ended():
                self.ended = event


def call_key(call: ToolCall) -> str:
    return f"{call.name} {call.arguments}"
