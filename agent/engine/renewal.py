"""Giving a live run a new challenge: the person's text as they have saved it, on its imports as they are now."""

from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from coprover.agent.engine.rebuilding import Rebuilt
from coprover.agent.engine.saves import continue_if_stuck
from coprover.agent.journal import events
from coprover.agent.journal.state import RunState
from coprover.agent.text.merging import with_saved_changes
from coprover.agent.workspace.session import Judging
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.errors import BadInput
from coprover.lean.server.check import Check, Finding
from coprover.lean.text import splices
from coprover.lean.text.positions import offset_at
from coprover.lean.validator.records import ASSUME_OPEN, Challenge, Task
from coprover.lean.validator.survey import NothingLeft

F = TypeVar("F", bound=Finding)


@dataclass(eq=False)
class Objection(Exception):
    """The person must say whether the run is still wanted."""

    reason: Literal["source", "statement"]
    detail: str
    about: object
    """The same for the same change, whatever else has been saved with it."""
    is_final: bool = False
    is_taken_in: bool = False
    """The run has the change all the same, since the old imports are gone."""

    def __str__(self) -> str:
        return self.detail


def renewed_task(state: RunState) -> Task:
    challenge = state.start.challenge
    targets = tuple(target.name for target in challenge.targets)
    return challenge.task.model_copy(
        update={
            "select": targets,
            "assume": state.settings.assume,
            "is_renewed": True,
            "left_open": (*challenge.others_open, *challenge.assumed),
        }
    )


def news_of_assumptions(old: Task, new: Task) -> str:
    if old.assume == new.assume:
        return ""
    named = ["every open theorem that the file can see" if word == ASSUME_OPEN else f"`{word}`" for word in new.assume]
    return f"You may now use without proof: {', '.join(named) or 'nothing'}."


def with_save(state: RunState, saved: str) -> tuple[str, events.Edited | None, bool]:
    """The person's own text with their save, its edit of the working file, and whether all of it fitted there."""
    file = state.file
    own, fits = splices.merge_what_fits(state.start.file_text, file.authorship.own, saved)
    if not fits:
        raise BadInput("You have changed the same words in the run.")
    text, fits = with_saved_changes(file.authorship.own, file.text, own)
    edit = tuple(splices.narrowed(file.text, each) for each in splices.between(file.text, text))
    return (
        own,
        events.Edited(version=file.version + 1, author="person", splices=edit, is_saved=True) if edit else None,
        fits,
    )


async def renew(bench: Workbench, saved: str, rebuilt: Rebuilt | None, meant: Challenge) -> None:
    """Raises `Objection` if the targets are no longer those that are `meant`, or why Lean refuses the new challenge."""
    state, name = bench.state, bench.state.start.file.name
    old, lean = state.start.challenge, rebuilt.lean if rebuilt else bench.session.lean
    own = with_save(state, saved)[0]
    text, fits = splices.merge_what_fits(state.file.authorship.own, old.text, own)
    text = text if fits else own
    judging = Judging(lean, text, renewed_task(state), state.settings.check_timeout, trusted=text == own)
    try:
        try:
            new = (await judging.opening).challenge
        except NothingLeft as nothing:
            if not nothing.is_proved and nothing.broken_commands > len(old.broken):
                raise BadInput("The file has an error, and the target is not to be found.") from None
            done = "proved" if nothing.is_proved else "deleted"
            raise Objection(
                "source", f"You have {done} {_listed(old)} in {name}.", done, is_final=nothing.is_proved
            ) from None
        names = restated(meant, new) if restated(old, new) else ""
        new_meanings = [target.meaning for target in new.targets]
        offer = f"`coprover restate {bench.run.folder.id}` starts a run on what it says now."
        if names and saved != state.start.file_text:
            detail = f"In {name}, the statement of {names} or a definition under it has changed."
            raise Objection("statement", f"{detail} {offer} If this one is continued, it keeps the old.", new_meanings)
        async with bench.steady:
            if state.accepted_text is None:
                judging = await _commit(bench, saved, new, judging, rebuilt)
    finally:
        await judging.close()
    if names:
        detail = f"An imported definition under {names} has changed."
        raise Objection(
            "statement",
            f"{detail} {offer} If this one is continued, it takes the new definition too.",
            new_meanings,
            is_taken_in=True,
        )
    continue_if_stuck(bench)


async def _commit(bench: Workbench, saved: str, new: Challenge, judging: Judging, rebuilt: Rebuilt | None) -> Judging:
    """Returns the validator that is no longer needed."""
    state, replaced = bench.state, bench.session.judging
    if rebuilt:
        await bench.file.stop_checking()
        bench.session = await bench.session.on(rebuilt.lean, rebuilt.stamp, state.settings)
    bench.session = replace(bench.session, judging=judging)
    old = state.start.challenge
    try:
        own, edit, fits = with_save(state, saved)
    except BadInput:
        # They have edited those words in the run within these seconds.
        saved, own, edit, fits = state.start.file_text, state.file.authorship.own, None, False
    has_other_targets = [target.name for target in old.targets] != [target.name for target in new.targets]
    targets = f"The targets are now {_listed(new)}." if has_other_targets else ""
    news = "\n\n".join(
        filter(None, [rebuilt.news if rebuilt else "", targets, news_of_assumptions(old.task, new.task)])
    )
    first_check = _carried_over(state.start.first_check, old.text, new.text)
    if edit:
        bench.run.record(edit)
    bench.run.record(events.Rebased(saved_text=saved, own_text=own, challenge=new, first_check=first_check, news=news))
    if edit or rebuilt:
        bench.file.retry()
    if not fits:
        bench.run.record(events.Flagged(text="The working file keeps the model's text where you have both changed it."))
    return replaced


def restated(old: Challenge, new: Challenge) -> str:
    """A run of release 0.1.0 knows only the statements."""
    before = {target.name: target for target in old.targets}
    return ", ".join(
        f"`{now.name}`"
        for now in new.targets
        if (was := before.get(now.name))
        and (was.meaning != now.meaning if was.meaning else was.statement != now.statement)
    )


def _listed(challenge: Challenge) -> str:
    return ", ".join(f"`{target.name}`" for target in challenge.targets[:5])


def _carried_over(check: Check, old: str, new: str) -> Check:
    """The findings in the lines that stay. A check of its own would cost another Lean for each save."""
    edit = splices.between(old, new)

    def moved(findings: tuple[F, ...]) -> tuple[F, ...]:
        places = ((found, offset_at(old, found.start)) for found in findings)
        return tuple(
            found.moved(sum(s.text.count("\n") - old.count("\n", s.start, s.stop) for s in edit if s.stop <= offset))
            for found, offset in places
            if not any(splice.start <= offset < splice.stop for splice in edit)
        )

    return Check(diagnostics=moved(check.diagnostics), goals=moved(check.goals))
