"""The money and the time that a run has used."""

from coprover.agent.journal import events
from coprover.agent.journal.folds.base import Folded
from coprover.agent.models.conversation import Charge, Usage


class Spending(Folded):
    usd: float = 0
    calls: int = 0
    usage: Usage = Usage()

    def add(self, charge: Charge) -> None:
        self.usd += charge.usd
        self.calls += 1
        total = {name: count + getattr(charge.usage, name) for name, count in self.usage}
        self.usage = Usage(**total | {"estimated": bool(total["estimated"])})


class Bill(Folded):
    spending: dict[events.Role, Spending] = {}
    active_seconds: float = 0
    last_event_at: float = 0

    def active_by(self, now: float, is_active: bool) -> float:
        """The active seconds at a time since the last event."""
        return self.active_seconds + (max(now - self.last_event_at, 0) if is_active else 0)

    def apply(self, event: events.Event, was_active: bool) -> None:
        # No engine ran until these.
        was_active &= not isinstance(event, events.Upgraded | events.EngineStarted)
        asleep = event.seconds if isinstance(event, events.Slept) else 0
        self.active_seconds, self.last_event_at = self.active_by(event.at - asleep, was_active), event.at
        match event:
            case events.Forked():
                self.spending, self.active_seconds = {}, 0
            case events.Replied():
                self.spending.setdefault("prover", Spending()).add(event.charge)
            case events.CallFailed(charge=Charge() as charge):
                self.spending.setdefault(event.role, Spending()).add(charge)
            case events.Reviewed(charge=Charge() as charge) | events.Reflected(charge=Charge() as charge):
                self.spending.setdefault("reflection", Spending()).add(charge)
