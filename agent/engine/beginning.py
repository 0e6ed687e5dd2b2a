"""The texts that a new run begins with: the person's file, a restated run's, or a proof that is to be polished."""

from typing import NamedTuple

from coprover.agent.engine.rebase import restated_challenge
from coprover.agent.engine.renewal import with_save
from coprover.agent.engine.statement_cut import confirm_cut
from coprover.agent.journal import events
from coprover.agent.journal.state import RunState
from coprover.agent.run.folder import RunFolder
from coprover.agent.run.orders import Plan
from coprover.lean.process.process import Lean
from coprover.lean.project.project import starting_text
from coprover.lean.text.source import read_source
from coprover.lean.validator.opening import with_proofs_open, with_wanted_open


class Beginning(NamedTuple):
    saved: str
    own: str
    challenge: str
    select: tuple[str, ...]
    inherited: events.Inherited | None = None


async def beginning_of(lean: Lean, plan: Plan, parent: RunState | None) -> Beginning:
    """`parent` is the run that is restated."""
    settings, seconds = plan.settings, plan.settings.check_timeout
    if parent:
        return await _restated(lean, parent)
    if plan.polished_from:
        return _unapplied_proof(RunFolder(plan.polished_from).load())
    saved = read_source(plan.file).text
    if plan.polish is not None:
        opened, names = await with_proofs_open(lean, saved, plan.select, seconds)
        text, working = (starting_text(lean.project, each) for each in (opened, saved))
        return Beginning(saved, text, text, names, events.Inherited(text=working, marks=()))
    if plan.reopens and settings.sealed_file:
        saved = await confirm_cut(lean, plan.file, settings.sealed_file, plan.select[0], plan.reopens, seconds)
    text = starting_text(lean.project, await with_wanted_open(lean, saved, plan.select, seconds))
    # A line that the person names is a line of their own file.
    added = text.count("\n") - saved.count("\n")
    return Beginning(saved, text, text, tuple(str(int(n) + added) if n.isdecimal() else n for n in plan.select))


async def _restated(lean: Lean, parent: RunState) -> Beginning:
    saved, file = parent.start.file_text, parent.file
    if parent.steering.is_outdated:
        own, edit, _ = with_save(parent, saved := read_source(parent.start.file).text)
        if edit:
            file.apply(edit)
        file.authorship = file.authorship.model_copy(update={"own": own})
    inherited = events.Inherited(text=file.text, marks=file.authorship.marks)
    return Beginning(saved, file.authorship.own, await restated_challenge(lean, parent), _targets(parent), inherited)


def _unapplied_proof(parent: RunState) -> Beginning:
    """What the person has typed among the model's text is known only in the working file."""
    (working, marks), start = parent.result, parent.start
    inherited = events.Inherited(text=working if marks else parent.accepted_text or working, marks=marks)
    return Beginning(start.file_text, parent.file.authorship.own, start.challenge.text, _targets(parent), inherited)


def _targets(state: RunState) -> tuple[str, ...]:
    return tuple(target.name for target in state.start.challenge.targets)
