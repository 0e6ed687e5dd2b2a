"""The working file: its text, whose each part is, what can be undone, and its check."""

from coprover.agent.journal import events
from coprover.agent.journal.folds.base import Folded
from coprover.lean.patch.authorship import Authorship
from coprover.lean.server.check import Check
from coprover.lean.text import splices
from coprover.lean.text.splices import Splice

UNDO_DEPTH = 50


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
    checked_text: str | None = None
    """The text that `check` is about, where that is an earlier one."""
    rechecking: bool = False
    """The check is an earlier engine's. It serves as an answer until Lean has confirmed it."""
    failure: str | None = None
    """Why `checked_version` has no check. `check` is then an older version's."""
    good_version: int = 0
    """The last version with a settled check."""
    person_version: int = 0

    @property
    def answered(self) -> bool:
        return self.checked_version == self.version

    @property
    def settled(self) -> bool:
        return self.answered and not self.rechecking and (self.check.settled or self.failure is not None)

    def apply(self, event: events.Event) -> None:
        match event:
            case events.Edited():
                self._edit(event)
            case events.Rebased():
                self.authorship = self.authorship.model_copy(update={"own": event.own_text})
            case events.Checked():
                self.check, self.checked_version = event.whole(self.check), event.version
                self.checked_text, self.failure, self.rechecking = None, None, False
                if self.check.settled:
                    self.good_version = event.version
            case events.CheckFailed():
                self.checked_version, self.failure, self.rechecking = event.version, event.reason, False
            case events.CheckRestarted(keeps_answer=True):
                self.rechecking = True
            case events.CheckRestarted():
                self.checked_version, self.failure = -1, None

    def _edit(self, event: events.Edited) -> None:
        if self.checked_text is None:
            self.checked_text = self.text
        if event.undoes:
            self.undo.pop()
        elif event.author == "agent":
            inverse = Undo(version=event.version, splices=splices.invert(self.text, event.splices))
            self.undo = [*self.undo[1 - UNDO_DEPTH :], inverse]
        else:
            self._keep_undo_clear_of(list(event.splices))
        if event.author == "person":
            self.person_version = event.version
        self.authorship = self.authorship.after(
            self.text, event.splices, by_person=event.author == "person" and not event.is_saved
        )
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
