"""How far a proof has been polished, and its best version."""

from coprover.agent.journal import events
from coprover.agent.journal.folds.base import Folded


class Polishing(Folded):
    first: events.Size | None = None
    best: events.Judged | None = None
    steps: int = 0
    """Of those that need no model."""

    def conclusion(self) -> events.Judged:
        """The event that makes the best version the run's result."""
        assert self.best
        return self.best.model_copy(update={"interim": False, "last_look": True, "at": events.now()})

    def report(self) -> str:
        if not (self.first and self.best and (now := self.best.size)):
            return ""
        pairs = {name: (getattr(self.first, name), getattr(now, name)) for name in ("lines", "heartbeats", "warnings")}
        figures = ", ".join(f"{name} {old:,} → {new:,}" for name, (old, new) in pairs.items() if None not in (old, new))
        unused = ", ".join(f"`{hypothesis}` in `{theorem}`" for theorem, hypothesis in now.unused)
        return f"Polished: {figures}." + (f" Hypotheses that are not used: {unused}." if unused else "")

    def apply(self, event: events.Event) -> None:
        match event:
            case events.Judged(is_best=True):
                self.first, self.best = self.first or event.size, event
            case events.Tidied():
                self.steps += 1
            case events.Rebased():
                # It was judged against another challenge. The working file is judged anew.
                self.best = None
