"""A run as it stands: the fold of its events. The engine and every viewer compute the same one."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field

from coprover.agent.journal import events, migration
from coprover.agent.journal.folds.base import Folded
from coprover.agent.journal.folds.bill import Bill
from coprover.agent.journal.folds.cycle import Cycle, Stage
from coprover.agent.journal.folds.dialogue import Dialogue
from coprover.agent.journal.folds.hints import Hints
from coprover.agent.journal.folds.polishing import Polishing
from coprover.agent.journal.folds.repeats import Repeats
from coprover.agent.journal.folds.steering import Steered
from coprover.agent.journal.folds.told import Told, ToldCheck
from coprover.agent.journal.folds.working_text import WorkingText
from coprover.agent.journal.relocation import Relocation
from coprover.agent.journal.stored_settings import StoredSettings, settings_of, values_of
from coprover.agent.models.conversation import Conversation, Situation, Text
from coprover.agent.settings.settings import Settings
from coprover.lean.patch.authorship import Authorship
from coprover.lean.text.commands import Range


class Chapter(Folded):
    """An iteration's place in the journal, and how things stood at its end. Chapter 0 precedes the first."""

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
    """The settings that the present iteration began with."""
    parent: str | None = None
    offset: int = 0
    """The length of the journal that has been folded."""
    chapters: list[Chapter]

    file: WorkingText
    told: Told
    bill: Bill
    dialogue: Dialogue = Field(default_factory=Dialogue)
    cycle: Cycle = Field(default_factory=Cycle)
    repeats: Repeats = Field(default_factory=Repeats)
    polishing: Polishing = Field(default_factory=Polishing)
    hints: Hints = Field(default_factory=Hints)
    steering: Steered = Field(default_factory=Steered)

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
            told=Told(last=ToldCheck(check=start.first_check)),
            bill=Bill(last_event_at=start.at),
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
        self.steering.loans = [folder.joinpath(*copy.parts[-3:]) for copy in self.steering.loans]

    def upgrade(self) -> events.Upgraded:
        """The event that must precede any other, if `format` is an older one."""
        return events.Upgraded(file=self.start.file, home=self.start.home, settings=self.stored_settings)

    def change_to(self, settings: Settings, changes: dict[str, Any], at_once: bool) -> events.SettingsChanged:
        """The event that makes these the settings."""
        old = values_of(self.settings)
        values = {name: value for name, value in values_of(settings).items() if value != old[name]}
        return events.SettingsChanged(changes=changes or values, values=values, at_once=at_once)

    @property
    def stage(self) -> Stage:
        return self.cycle.stage

    @property
    def iteration(self) -> int:
        return self.cycle.iteration

    @property
    def turn(self) -> int:
        return self.dialogue.turn

    @property
    def accepted_text(self) -> str | None:
        return self.cycle.accepted_text

    @property
    def paused(self) -> events.Paused | None:
        return self.steering.paused

    @property
    def ended(self) -> events.Ended | None:
        return self.steering.ended

    @property
    def cost_usd(self) -> float:
        return sum(spending.usd for spending in self.bill.spending.values())

    @property
    def result(self) -> tuple[str, tuple[Range, ...]]:
        """The working text that a patch is made from, and where the person has typed in it."""
        judged = self.cycle.judged if self.accepted_text is not None else None
        if judged and judged.version != self.file.version:
            return judged.working_text or self.accepted_text or "", ()
        return self.file.text, self.file.authorship.marks

    @property
    def may_spend(self) -> bool:
        """A change of model waits for the next iteration, so the earlier choice counts too."""
        models = (name for each in (self.settings, self.active) for name in (each.model, each.reflection_model))
        return any(name not in (None, "tactics") for name in models)

    @property
    def has_news(self) -> bool:
        """Whether the person has said or done something that the model has not been told."""
        return self.told.text is not None or bool(self.told.news or self.hints.untold)

    @property
    def has_fallen_silent(self) -> bool:
        """Whether the model has replied without a tool call, and has no nudge left."""
        return self.dialogue.silent_replies > ("nudges" in self.active.assist)

    def active_by(self, now: float) -> float:
        """The active seconds at a time since the last event."""
        return self.bill.active_by(now, is_active=not (self.paused or self.ended))

    def conversation(self) -> Conversation:
        preamble = self.dialogue.preamble
        assert preamble
        messages = [Text(text=preamble.challenge, ends_preamble=True), *self.dialogue.messages]
        challenge = self.start.challenge
        holes = (target.name for target in challenge.targets if target.kind == "hole")
        situation = Situation(
            text=self.file.text,
            error_lines=[error.start.line for error in self.file.check.errors],
            not_to_prove=frozenset([*holes, *challenge.assumed, *challenge.others_open]),
            not_to_use=frozenset(challenge.others_open),
            hints=list(self.hints.standing.values()),
            can_try="trials" in self.active.assist and "lean_goal" in self.active.tools,
        )
        return Conversation(preamble.system, preamble.tools, messages, f"coprover-{self.start.at}", situation)

    def apply(self, event: events.Event, size: int) -> None:
        """Folds one event, whose line has the length `size`."""
        event, before = migration.with_values(event, self.stored_settings), self.file.text
        self.bill.apply(event, was_active=not (self.paused or self.ended))
        self.file.apply(event)
        self.told.apply(event, before, self.file)
        self.dialogue.apply(event)
        self.cycle.apply(event, self.file.text)
        self.repeats.apply(event)
        self.polishing.apply(event)
        self.hints.apply(event)
        self.steering.apply(event, has_pending_calls=bool(self.dialogue.pending_calls))
        self._apply_to_terms(event)
        self._apply_to_chapters(event)
        self.offset += size

    def _apply_to_terms(self, event: events.Event) -> None:
        match event:
            case events.Upgraded():
                self.start = self.start.model_copy(update={"file": event.file, "home": event.home})
                self.format = event.format
                self._store(event.settings)
            case events.Rebased():
                own_text = None if event.own_text == event.challenge.text else event.own_text
                new = {"saved_text": event.saved_text, "challenge": event.challenge, "first_check": event.first_check}
                self.start = self.start.model_copy(update=new | {"own_text": own_text, "format": events.FORMAT})
            case events.ChallengeConfirmed():
                self.start = self.start.model_copy(update={"challenge": event.challenge})
            case events.Forked():
                self.parent = event.parent
            case events.SettingsChanged():
                self._store(self.stored_settings | (event.values or {}))
                if event.at_once:
                    self.active = self.settings
            case events.IterationStarted():
                self.active = self.settings

    def _store(self, values: dict[str, Any]) -> None:
        self.stored_settings, self.settings = values, settings_of(values)

    def _apply_to_chapters(self, event: events.Event) -> None:
        if isinstance(event, events.IterationStarted):
            self.chapters.append(Chapter(offset=self.offset, at=event.at))
        chapter = self.chapters[-1]
        chapter.rows += event.listed
        chapter.turns, chapter.usd = self.turn, self.cost_usd
        chapter.open_goals, chapter.errors = len(self.file.check.goals), len(self.file.check.errors)
        if isinstance(event, events.Surveyed):
            chapter.proved = event.proved
        elif isinstance(event, events.Reflected):
            chapter.reflection_offset = self.offset
