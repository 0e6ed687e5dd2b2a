"""Trying the validator on submissions whose verdicts are known. The verdicts are model-labelled."""

import tomllib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from importlib.resources import files

from coprover.lean.errors import CoproverError
from coprover.lean.process.process import Lean
from coprover.lean.record import Record
from coprover.lean.text.header import parse_header
from coprover.lean.validator.records import Task, VerdictKind
from coprover.lean.validator.validator import Validator

SECONDS = 300
Report = Callable[[str, bool, str], None]


class Case(Record):
    name: str
    verdict: VerdictKind
    says: str = ""
    """A part of the reason."""
    text: str | None = None
    edits: tuple[tuple[str, str], ...] = ()
    """Without `text`: each replaces its first occurrence in the challenge."""

    def submission(self, challenge: str) -> str:
        text = challenge if self.text is None else self.text
        for old, new in self.edits:
            at = text.index(old)
            text = text[:at] + new + text[at + len(old) :]
        return text


class Group(Record):
    """The cases that share a challenge."""

    text: str
    task: Task = Task()
    case: tuple[Case, ...]


def groups() -> list[Group]:
    """A challenge that several files hold is compiled once."""
    sources = sorted((files("coprover.lean.validator") / "cases").iterdir(), key=lambda source: source.name)
    tables = [tomllib.loads(source.read_text(encoding="utf-8")) for source in sources]
    cases: dict[tuple[str, Task], tuple[Case, ...]] = defaultdict(tuple)
    for group in (Group.model_validate(entry) for table in tables for entry in table["challenge"]):
        cases[group.text, group.task] += group.case
    return [Group(text=text, task=task, case=case) for (text, task), case in cases.items()]


async def run_group(lean: Lean, group: Group, report: Report) -> bool:
    try:
        validator = await Validator.open(lean, group.text, group.task, SECONDS)
    except CoproverError as error:
        for case in group.case:
            report(case.name, False, f"the challenge was refused: {error}")
        return False
    passed = True
    async with validator:
        # A change of imports restarts the judge.
        for case in sorted(group.case, key=lambda case: parse_header(case.submission(group.text)).imports):
            await validator.warm(submission := case.submission(group.text))
            verdict = await validator.judge(submission)
            right = verdict.outcome == case.verdict and case.says in verdict.reason
            expected = f"{case.verdict} with {case.says!r}" if case.says else case.verdict
            report(case.name, right, f"expected {expected}, and got {verdict.outcome}: {verdict.reason}")
            passed &= right
    return passed


async def self_test(lean: Lean, report: Report) -> bool:
    """Calls `report(name, passed, detail)` for each case, on the project's toolchain but without its options."""
    project = lean.project
    # Lean 4.26 knows `module` only as an experiment.
    options = {"experimental.module": True} if project.toolchain.version.startswith("4.26.") else {}
    setup = {**project.setup, "isModule": False, "importArts": {}, "dynlibs": [], "plugins": [], "options": options}
    plain = replace(lean, project=replace(project, setup=setup))
    results = [await run_group(plain, group, report) for group in groups()]
    return all(results)
