"""Putting an accepted proof into the person's own file: the only way in which coprover changes it."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from coprover.agent.atomic import write_atomically
from coprover.agent.runs import RunFolder
from coprover.agent.sandboxing import open_sandboxed
from coprover.agent.splices import Conflict, merge
from coprover.lean.errors import CoproverError, EnvironmentFault
from coprover.lean.source import read_source
from coprover.lean.validator.validator import verify


class NotApplied(CoproverError):
    exit_status = 1


@dataclass(frozen=True)
class Applied:
    file: Path
    changed: bool
    merged: bool
    """The file had changed since the run began."""


async def apply_proof(run: RunFolder) -> Applied:
    """Raises `NotApplied`, and changes nothing, unless the merged file is accepted too."""
    state = await asyncio.to_thread(run.load)
    start, proof = state.start, state.accepted_text
    if proof is None:
        raise NotApplied(f"Run {run.id} has no accepted proof. `coprover export {run.id}` gives its working file.")
    file = start.file.resolve()
    source = read_source(file)
    base = start.file_text
    unchanged = f"Nothing was changed. The proof is in {run.proof}."
    try:
        merged = merge(base, source.text, proof)
    except Conflict:
        raise NotApplied(f"{file} has changed in lines that the proof changes too. {unchanged}") from None
    if merged == source.text:
        return Applied(file, changed=False, merged=False)

    if not os.access(file, os.W_OK):
        raise EnvironmentFault(f"{file} is read-only. {unchanged}")
    challenge, task = start.challenge.text, start.challenge.task
    if source.text != base:
        # What the run proved must still be proved, of the statements and definitions that the file has now.
        task = task.model_copy(update={"select": tuple(target.name for target in start.challenge.targets)})
        try:
            challenge = merge(base, source.text, challenge)
        except Conflict:
            raise NotApplied(f"{file} has changed in lines that the run restated. {unchanged}") from None
    lean = await open_sandboxed(file, state.settings)
    try:
        _, verdict = await verify(lean, challenge, merged, task, state.settings.check_timeout)
    except CoproverError as error:
        raise NotApplied(f"{file} can no longer take the proof: {error}\n{unchanged}") from None
    if not verdict.accepted:
        failure = EnvironmentFault if verdict.outcome == "unjudged" else NotApplied
        raise failure(f"With the proof in it, {file} is not accepted: {verdict.reason}\n{unchanged}")

    if read_source(file) != source:
        raise NotApplied(f"{file} changed while the result was being checked. {unchanged} Apply it again.")
    try:
        write_atomically(file, source.encode(merged), durable=True)
    except OSError as error:
        raise EnvironmentFault(f"{file} cannot be written: {error.strerror}. {unchanged}") from None
    return Applied(file, changed=True, merged=source.text != base)
