"""The patch of a working text, made and judged as a run does it."""

from contextlib import asynccontextmanager

from coprover.lean.patch.authorship import Authorship
from coprover.lean.patch.patcher import Patcher
from coprover.lean.patch.selection import Trials
from coprover.lean.server.checker import Checker
from coprover.lean.server.reading import CommandReader
from coprover.lean.validator.records import Task
from coprover.lean.validator.validator import Validator


class Patching:
    def __init__(self, lean, validator):
        self.lean, self.validator = lean, validator
        self.checker = Checker(lean, 120)
        self.reader = CommandReader(self.checker)

    async def patcher(self, working, authorship=None):
        authorship = authorship or Authorship(own=self.validator.challenge.text)
        own, check = await self.validator.read_own(authorship.own), await self.checker.check(working)
        return Patcher(
            self.validator.challenge,
            own,
            await self.reader.read(working),
            check,
            authorship.marks,
            Trials(self.lean, self.checker),
        )

    async def judge(self, working, authorship=None):
        return await (await self.patcher(working, authorship)).judge(self.validator)

    async def accepted(self, working, authorship=None):
        text, verdict = await self.judge(working, authorship)
        assert verdict.accepted, f"{verdict.reason}\n{text}"
        return text


@asynccontextmanager
async def patching(lean, challenge, **task):
    async with await Validator.open(lean, challenge, Task(**task), 120) as validator:
        opened = Patching(lean, validator)
        try:
            yield opened
        finally:
            await opened.checker.close()


def changed(text, *edits):
    for old, new in edits:
        assert old in text, old
        text = text.replace(old, new, 1)
    return text
