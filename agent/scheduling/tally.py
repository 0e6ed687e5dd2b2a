"""What an attempt's journal adds up to. It is kept beside the journal, and can be thrown away."""

import hashlib
from collections import Counter
from contextlib import suppress
from typing import Literal

from coprover.agent.journal import events
from coprover.agent.journal.reader import read_events
from coprover.agent.journal.state import RunState
from coprover.agent.models.conversation import Charge
from coprover.agent.run.folder import ACCEPTED, RunFolder
from coprover.agent.run.halt import limit_reached
from coprover.agent.scheduling.experiment import LIMITS, lower_limits, method
from coprover.agent.scheduling.first_error import first_error, refuses_import
from coprover.agent.settings.settings import Settings
from coprover.agent.system.atomic import write_atomically
from coprover.lean.errors import BadInput
from coprover.lean.record import Record

TOKEN_KINDS = ("uncached", "cache_read", "cache_write", "cache_write_long", "output")
STRIKES = 3
"""A failure that recurs this often, with no reply from the model between, is not tried again."""
_VERSION = 1

State = events.Outcome | Literal["waiting", "starting", "running", "paused", "interrupted", "cancelled", "refused"]
FINISHED = (*ACCEPTED, "unsolved", "refused")


class Tally(Record):
    state: State = "waiting"
    detail: str = ""
    lean_failed: bool = False
    """The state is `error` because of Lean, which is worth another try."""
    helped: bool = False
    cost_usd: float = 0
    active_seconds: float = 0
    iterations: int = 0
    calls: int = 0
    proof_lines: int | None = None
    tokens: dict[str, int] = {}
    estimated_tokens: bool = False
    usd_by_kind: dict[str, float] = {}
    usd_by_role: dict[str, float] = {}
    tools: dict[str, int] = {}
    first_errors: dict[str, int] = {}

    @property
    def accepted(self) -> bool:
        return self.state in ACCEPTED


class _Kept(Record):
    key: str
    tally: Tally


class Trouble(Record):
    """Why an attempt could not be started or resumed, which its journal cannot tell."""

    state: State
    detail: str


def note_trouble(run: RunFolder, trouble: Trouble | None) -> None:
    if trouble:
        write_atomically(run.path / "trouble.json", trouble.model_dump_json().encode())
    else:
        (run.path / "trouble.json").unlink(missing_ok=True)


class Tallier:
    """Reads attempts as a batch with these settings sees them."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        terms = (_VERSION, method(settings), settings.model_dump(include=set(LIMITS)))
        self._digest = hashlib.sha256(repr(terms).encode()).hexdigest()[:16]

    def read(self, run: RunFolder) -> Tally:
        running = run.has_engine()
        try:
            tally = self._of_journal(run, keep=not running)
        except FileNotFoundError:
            tally = Tally()
        except BadInput as damage:
            return Tally(state="error", detail=str(damage))
        if tally.accepted:
            return tally
        if running:
            return tally.model_copy(update={"state": "running"})
        if tally.state != "unsolved":
            with suppress(OSError, ValueError):
                trouble = Trouble.model_validate_json((run.path / "trouble.json").read_bytes())
                return tally.model_copy(update=dict(trouble))
        return tally

    def _of_journal(self, run: RunFolder, keep: bool) -> Tally:
        size, place = run.journal.stat().st_size, run.path / "tally.json"
        key = f"{self._digest} {size}"
        with suppress(OSError, ValueError):
            if (kept := _Kept.model_validate_json(place.read_bytes())).key == key:
                return kept.tally
        fold = None
        for _, length, event in read_events(run.journal, 0, size):
            if fold:
                fold.apply(event, length)
            elif isinstance(event, events.RunStarted):
                fold = _Fold(RunState.begin(event, length))
        if fold is None:
            raise BadInput(f"{run.journal} does not begin as a journal does.")
        tally = fold.tally(self._settings)
        if keep:
            # The folder may be someone else's, or on a full disk.
            with suppress(OSError):
                write_atomically(place, _Kept(key=key, tally=tally).model_dump_json().encode())
        return tally


class _Fold:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._tokens: Counter[str] = Counter()
        self._usd = dict.fromkeys(TOKEN_KINDS, 0.0)
        self._tools: Counter[str] = Counter()
        self._first_errors: dict[int, str | None] = {}
        self._bad_imports = self._lean_failures = 0
        self._lean_failed = self._steered = False

    def apply(self, event: events.Event, size: int) -> None:
        state, settings = self._state, self._state.settings
        state.apply(event, size)
        if isinstance(charge := getattr(event, "charge", None), Charge):
            for kind in TOKEN_KINDS:
                self._tokens[kind] += getattr(charge.usage, kind)
                self._usd[kind] += getattr(charge.usage, kind) * charge.rates.get(kind, 0) / 1e6
        self._bad_imports += refuses_import(event)
        match event:
            case events.Replied():
                self._lean_failures = 0
            case events.ToolFinished():
                self._tools[event.result.name] += 1
            case events.Checked() if (edit := state.file.last_edit) and edit.version == event.version:
                if edit.author == "agent" and not edit.undoes:
                    self._first_errors[event.version] = first_error(state)
            case events.Submitted(by="person"):
                self._steered = True
            case events.SettingsChanged():
                self._steered |= method(state.settings) != method(settings)
            case events.Ended():
                judged = state.cycle.judged
                unjudged = judged is not None and judged.last_look and judged.verdict.outcome == "unjudged"
                self._lean_failed = event.outcome == "error" and (unjudged or state.file.failure is not None)
                self._lean_failures += self._lean_failed

    def tally(self, batch: Settings) -> Tally:
        state, errors = self._state, Counter(filter(None, self._first_errors.values()))
        standing, detail = self._standing(batch)
        return Tally(
            state=standing,
            detail=detail,
            lean_failed=standing == "error" and self._lean_failed,
            helped=state.steering.helped or self._steered or bool(lower_limits(batch, than=state.settings)),
            cost_usd=round(state.cost_usd, 10),
            active_seconds=round(state.bill.active_seconds, 3),
            iterations=state.iteration,
            calls=sum(spending.calls for spending in state.bill.spending.values()),
            proof_lines=None if state.accepted_text is None else len(state.accepted_text.strip().split("\n")),
            tokens=self._tokens,
            estimated_tokens=any(spending.usage.estimated for spending in state.bill.spending.values()),
            usd_by_kind=self._usd,
            usd_by_role={role: spending.usd for role, spending in state.bill.spending.items()},
            tools=self._tools,
            first_errors=errors + Counter({"bad import": self._bad_imports}),
        )

    def _standing(self, batch: Settings) -> tuple[State, str]:
        state, ended = self._state, self._state.ended
        if ended is None:
            return "interrupted", "Its engine died."
        if self._lean_failed and self._lean_failures >= STRIKES:
            return "unsolved", f"Lean failed {STRIKES} times. {ended.detail}"
        if ended.outcome == "unsolved" and limit_reached(state):
            limits = state.settings.model_copy(update=batch.model_dump(include=set(LIMITS)))
            if not limit_reached(state.model_copy(update={"settings": limits})):
                return "waiting", ""
        return ended.outcome, "" if ended.outcome == "stopped" else ended.detail
