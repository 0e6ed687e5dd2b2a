"""The Python API, which the package exports. Both functions block."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from coprover.agent.client import launch
from coprover.agent.client.remote import tell
from coprover.agent.client.verify import verify_texts
from coprover.agent.client.viewer import Viewer
from coprover.agent.journal import events
from coprover.agent.run.folder import RunFolder, Summary
from coprover.agent.run.orders import Plan
from coprover.agent.run.protocol import Stop
from coprover.agent.settings.layers import load_settings
from coprover.agent.system.blocking import block_on
from coprover.lean.text.source import read_source
from coprover.lean.validator.records import Verdict


def prove(target: str | Path, *, on_event: Callable[[events.Event], object] | None = None, **settings: Any) -> Summary:
    """Runs `coprover prove` to its end. An exception, in `on_event` or from the keyboard, stops the run."""
    file, select = launch.parse_target(str(target))
    run = launch.start(Plan(file=file, select=select, settings=load_settings(file, settings)))
    block_on(_follow(run, on_event), on_interrupt=lambda: block_on(tell(run, Stop())))
    return run.summary()


def verify(challenge: str | Path, submission: str | Path, *, targets: Sequence[str] = (), **settings: Any) -> Verdict:
    """Judges the file `submission` against the file `challenge`, as `coprover verify` does."""
    file = Path(challenge)
    texts = read_source(file).text, read_source(Path(submission)).text
    select = (targets,) if isinstance(targets, str) else tuple(targets)
    return block_on(verify_texts(file, *texts, select, load_settings(file, settings)))[1]


async def _follow(run: RunFolder, on_event: Callable[[events.Event], object] | None) -> None:
    async for update in Viewer(run, start=1).updates(until_abandoned=True):
        if on_event and isinstance(update, events.Event):
            on_event(update)
