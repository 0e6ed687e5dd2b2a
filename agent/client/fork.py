"""New runs from old ones."""

import os
import shutil
from typing import Any

from coprover.agent.client import launch
from coprover.agent.journal import events
from coprover.agent.journal.checkpoints import checkpoints_of, list_checkpoints
from coprover.agent.loops.registry import pinned
from coprover.agent.run.folder import RunFolder, create_run
from coprover.agent.run.orders import Plan, Progress
from coprover.agent.run.takeover import with_takeover
from coprover.agent.settings.checks import check_changes, check_models
from coprover.agent.settings.declarations import named
from coprover.lean.errors import BadInput, EnvironmentFault


def fork(parent: RunFolder, offset: int, changes: dict[str, Any] | None = None) -> RunFolder:
    """A run whose history is the parent's up to `offset`, with the parent's present settings. It is not started."""
    changes = changes or {}
    check_changes(changes)
    state = parent.load(offset)
    if state.accepted_text is not None:
        raise BadInput("The proof had been accepted by then. Fork from an earlier point.")
    present = parent.load()
    settings = pinned(present.settings.changed(with_takeover(present, changes)), present.settings)
    check_models(settings)
    new_conversation = not changes.keys().isdisjoint(named(changes="new conversation"))
    added: list[events.Event] = [events.Forked(parent=parent.id, new_conversation=new_conversation)]
    if state.format < events.FORMAT:
        added.insert(0, state.upgrade().model_copy(update={"file": present.start.file}))
    if settings != state.settings:
        added.append(state.change_to(settings, {}, at_once=True))
    run = create_run(parent.path.parent)
    partial = run.path / "journal.partial"
    try:
        shutil.copy(parent.journal, partial)
        os.truncate(partial, state.offset)
        with partial.open("ab") as journal:
            journal.writelines(map(events.encode, added))
        checkpoints_of(run.journal).mkdir()
        for length, checkpoint in list_checkpoints(parent.journal):
            if length <= state.offset:
                shutil.copy(checkpoint, checkpoints_of(run.journal))
        partial.replace(run.journal)
    except OSError as error:
        shutil.rmtree(run.path)
        raise EnvironmentFault(f"The fork could not be written: {error.strerror}.") from None
    return run


def restate(parent: RunFolder, *, attended: bool = False, progress: Progress | None = None) -> RunFolder:
    """Starts a run whose challenge has the person's edits. It keeps the working file, the hints and the reflection."""
    state = parent.load()
    plan = Plan(file=state.start.file, settings=state.settings, restated_from=parent.path)
    return launch.start(plan, attended=attended, progress=progress)
