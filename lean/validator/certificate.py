"""What an accepted proof was checked against, so that anyone can check it again."""

import hashlib
from datetime import UTC, datetime
from importlib.metadata import version

from coprover.lean.project.project import Project
from coprover.lean.record import Record
from coprover.lean.validator.records import Challenge, Target, Verdict, VerdictKind


class Certificate(Record):
    outcome: VerdictKind
    targets: tuple[Target, ...]
    challenge_sha256: str
    proof_sha256: str
    """Both are of the text in UTF-8, with LF line ends."""
    axioms: tuple[str, ...]
    assumed: tuple[str, ...]
    answers_to_review: dict[str, str]
    warnings: tuple[str, ...]
    strict: bool
    helped_by_a_person: bool
    restated_from: str | None
    module: str
    lean_version: str
    lean_commit: str
    dependencies: dict[str, str | None]
    """Each package's revision. One that is not pinned has none."""
    imports: dict[str, str] = {}
    """The SHA-256 of the source of each of the project's own modules that the proof imports."""
    coprover_version: str
    issued: datetime
    check_again: str


def certify(
    project: Project,
    challenge: Challenge,
    proof: str,
    verdict: Verdict,
    helped: bool,
    restated_from: str | None,
    command: str,
) -> Certificate:
    if not verdict.accepted:
        raise ValueError(f"Only an accepted proof has a certificate, and this one is {verdict.outcome}.")
    return Certificate(
        outcome=verdict.outcome,
        targets=challenge.targets,
        challenge_sha256=hashlib.sha256(challenge.text.encode()).hexdigest(),
        proof_sha256=hashlib.sha256(proof.replace("\r\n", "\n").encode()).hexdigest(),
        axioms=verdict.axioms,
        assumed=verdict.assumed,
        answers_to_review=verdict.answers,
        warnings=verdict.warnings,
        strict=challenge.task.strict,
        helped_by_a_person=helped,
        restated_from=restated_from,
        module=project.module,
        lean_version=project.toolchain.version,
        lean_commit=project.toolchain.commit,
        dependencies={package.name: package.revision for package in project.dependencies},
        imports=verdict.imports,
        coprover_version=version("coprover"),
        issued=datetime.now(UTC).replace(microsecond=0),
        check_again=command,
    )
