"""Starting a run that polishes a finished proof."""

from pathlib import Path
from typing import Any

from coprover.agent.client import launch
from coprover.agent.models.catalog import OUTSIDE, TACTICS
from coprover.agent.run.folder import RunFolder
from coprover.agent.run.orders import Plan, Progress
from coprover.agent.run.protocol import MAX_HINT_CHARACTERS
from coprover.agent.settings.settings import Settings
from coprover.lean.errors import BadInput
from coprover.lean.text.scanner import declarations
from coprover.lean.text.source import read_source
from coprover.lean.validator.records import ASSUME_OPEN


def plan_for_target(file: Path, select: tuple[str, ...], request: str, settings: Settings) -> Plan:
    """The person's proof may rest on open theorems. No later version is kept that rests on more.

    The file is frozen, so that the best version stays one of this challenge. `apply` merges what is saved meanwhile.
    """
    if len(request) > MAX_HINT_CHARACTERS:
        raise BadInput(f"The text has {len(request):,} characters, and the limit is {MAX_HINT_CHARACTERS:,}.")
    if request.strip() and settings.model == TACTICS:
        raise BadInput("Only a language model can do what a text asks. Pass --model, or leave the text out.")
    changes = {"strategy": "polish", "follow": False, "assume": list(dict.fromkeys([*settings.assume, ASSUME_OPEN]))}
    return Plan(file=file, select=select, settings=settings.changed(changes), polish=request.strip())


def plan_for_run(parent: RunFolder, request: str, changes: dict[str, Any]) -> Plan:
    state = parent.load()
    if state.accepted_text is None:
        raise BadInput(f"Run {parent.id} has no accepted proof to polish.")
    if state.settings.sealed_file:
        raise BadInput(f"Run {parent.id} is of a batch. Apply its proof, and polish that.")
    settings = state.settings.changed({"model": TACTICS} if state.settings.model == OUTSIDE else {}).changed(changes)
    start, file = state.start, state.start.file
    if not parent.is_applied:
        plan = plan_for_target(file, (), request, settings)
        return plan.model_copy(update={"polished_from": parent.path})
    # Once applied, the text is the person's, so its lemmas stay and only their proofs change.
    given = {found.name for found in declarations(start.challenge.text)} - {t.name for t in start.challenge.targets}
    proved = {found.name for found in declarations(state.accepted_text)} - given
    present = (found for found in declarations(read_source(file).text) if found.kind in ("theorem", "lemma"))
    if not (names := tuple(found.name for found in present if found.name in proved)):
        raise BadInput(f"{file} no longer has a theorem that run {parent.id} proved.")
    return plan_for_target(file, names, request, settings)


def polish_run(
    parent: RunFolder, request: str, *, attended: bool = False, progress: Progress | None = None
) -> RunFolder:
    return launch.start(plan_for_run(parent, request, {}), attended=attended, progress=progress)
