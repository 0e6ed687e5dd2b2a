"""What an accepted run leaves in its folder."""

import shlex

from coprover.agent.journal.state import RunState
from coprover.agent.run.folder import RunFolder
from coprover.agent.system.atomic import write_atomically
from coprover.lean.project.project import Project
from coprover.lean.validator.certificate import certify
from coprover.lean.validator.records import ASSUME_OPEN


def keep_proof(folder: RunFolder, state: RunState, project: Project) -> None:
    assert state.cycle.judged
    assert state.accepted_text is not None
    start, proof = state.start, state.accepted_text
    challenge, task = folder.path / "challenge.lean", start.challenge.task
    command = ["coprover", "verify", str(challenge), str(folder.proof), "--as", str(start.file)]
    select, assume = task.select, task.assume
    if task.is_renewed:
        select = tuple(target.name for target in start.challenge.targets)
        assume = (*[ASSUME_OPEN] * start.challenge.assumes_open, *start.challenge.assumed)
    for flag, names in (("--target", select), ("--assume", assume)):
        command += [word for name in names for word in (flag, name)]
    command += [flag for flag, is_on in (("--allow-disproof", task.allow_disproof), ("--strict", task.strict)) if is_on]
    certificate = certify(
        project,
        start.challenge,
        proof,
        state.cycle.judged.verdict,
        state.steering.helped,
        start.restated_from,
        shlex.join(command),
    )
    for path, text in (
        (folder.proof, proof),
        (challenge, start.challenge.text),
        (folder.certificate, certificate.model_dump_json(indent=2) + "\n"),
    ):
        write_atomically(path, text.encode(), durable=True)
