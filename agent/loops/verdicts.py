"""Having the working file judged, and recording what comes of it."""

import hashlib

from coprover.agent.journal import events
from coprover.agent.run.protocol import Activity, Doing
from coprover.agent.workspace.polishing import size_of
from coprover.agent.workspace.workbench import Workbench


class Verdicts:
    def __init__(self, bench: Workbench) -> None:
        self._bench, self._state = bench, bench.state
        self._rejected: tuple[str, object] | None = None
        """The digest of the text that this engine rejected last, and the validator that did."""

    async def give(self, last_look: bool) -> events.Judged | None:
        """None if there is no verdict, because the imports were rebuilt meanwhile."""
        bench, state = self._bench, self._state
        bench.run.announce(Activity(kind=Doing.VALIDATING))
        async with bench.steady:
            await bench.file.settled()
            file, earlier, judging = state.file, state.cycle.judged, bench.session.judging
            version, text = file.version, file.text
            digest = hashlib.sha256(text.encode()).hexdigest()
            if last_look and (digest, judging) == self._rejected:
                return earlier
            patched, verdict = await bench.judge()
            if state.settings.follow and await bench.session.imports.built.changed():
                return None
            self._rejected = (digest, judging) if verdict.outcome == "rejected" else None
            judged = events.Judged(
                version=version,
                digest=digest,
                verdict=verdict,
                text=patched if verdict.accepted and patched != file.text else None,
                is_patch=True,
                working_text=text if verdict.accepted and version != file.version else None,
                last_look=last_look,
                unchanged=earlier is not None and earlier.digest == digest and not earlier.last_look,
            )
            if patched and verdict.accepted and state.start.polish is not None:
                judged = await self._as_interim(judged, patched, text)
            bench.run.record(judged)
        if judged.unchanged:
            bench.run.record(events.Flagged(text="The file was submitted again without a change."))
        return judged

    async def _as_interim(self, judged: events.Judged, patched: str, working: str) -> events.Judged:
        """The usual polish keeps a model's shortest version. Any other keeps the latest."""
        state, size, is_best = self._state, await size_of(self._bench, patched), True
        if (best := state.polishing.best) and best.size:
            by_length = state.iteration and not state.start.polish and not state.hints.standing
            is_longer = by_length and size.characters > best.size.characters
            is_best = not is_longer and set(judged.verdict.assumed) <= set(best.verdict.assumed)
        texts = {"text": patched, "working_text": working} if is_best else {"text": None, "working_text": None}
        return judged.model_copy(
            update={"at": events.now(), "interim": True, "is_best": is_best, "size": size, **texts}
        )
