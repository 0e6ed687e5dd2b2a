"""Starting an engine, in a process and session of its own, so that the run outlives the terminal."""

import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO

from coprover.agent.client.nursery import Nursery, for_one_run
from coprover.agent.client.remote import tell
from coprover.agent.run.folder import RunFolder, create_run, runs_folder
from coprover.agent.run.orders import Orders, Plan, Progress, StartupLine
from coprover.agent.run.protocol import Stop
from coprover.agent.run.takeover import with_takeover
from coprover.agent.settings.checks import check_models
from coprover.agent.system.blocking import block_on
from coprover.lean.errors import BadInput, EnvironmentFault
from coprover.lean.text.source import read_source


def parse_target(target: str) -> tuple[Path, tuple[str, ...]]:
    """The file and the targets of `File.lean`, `File.lean:Name` or `File.lean:LINE`. Commas separate several."""
    file, separator, names = target.rpartition(".lean:")
    if not separator or Path(target).exists():
        return Path(target), ()
    return Path(f"{file}.lean"), tuple(re.findall(r"(?:«[^»]*»|[^,])+", names))


def start(
    plan: Plan,
    *,
    attended: bool = False,
    paused: bool = False,
    progress: Progress | None = None,
    call_off: ExitStack | None = None,
) -> RunFolder:
    """Starts a run, and blocks until its challenge is checked. If that fails, it raises the cause and leaves no run."""
    read_source(plan.file)
    check_models(plan.settings)
    parent = plan.restated_from or plan.polished_from
    home = parent.parent if parent else runs_folder(plan.file, plan.settings.runs_dir)
    run = create_run(home)
    plan = plan.model_copy(update={"file": plan.file.absolute()})
    try:
        _spawn_alone(run, Orders(run=run.path, plan=plan, attended=attended, paused=paused), progress, call_off)
    finally:
        if not run.journal.exists():
            shutil.rmtree(run.path, ignore_errors=True)
    return run


class BackgroundStart:
    """A start in another thread, for a person who watches."""

    def __init__(self, plan: Plan, paused: bool) -> None:
        self.plan, self.progress, self._call_off = plan, "Starting", ExitStack()
        self.is_shown = False
        """The person has seen the run, and so knows that it goes on without them."""
        self.outcome = ThreadPoolExecutor(1).submit(
            start, plan, attended=True, paused=paused, progress=self._note, call_off=self._call_off
        )

    def give_up(self) -> RunFolder:
        """The run, stopped, if it has started all the same. Otherwise this raises why it has not."""
        self._call_off.close()
        block_on(tell(run := self.outcome.result(), Stop()))
        return run

    def _note(self, progress: str) -> None:
        self.progress = progress


def resume(
    run: RunFolder,
    changes: dict[str, Any] | None = None,
    *,
    attended: bool = False,
    paused: bool = False,
    progress: Progress | None = None,
    asked_at: float | None = None,
) -> None:
    """Starts a run's engine again, and blocks until it is ready. `changes` are settings, and apply at once."""
    asked_at, changes = asked_at or time.time(), changes or {}
    if "model" in changes:
        changes = with_takeover(run.load(), changes)
    orders = Orders(run=run.path, changes=changes, attended=attended, paused=paused, asked_at=asked_at)
    _spawn_alone(run, orders, progress)


def _spawn_alone(run: RunFolder, orders: Orders, progress: Progress | None, call_off: ExitStack | None = None) -> None:
    # An engine that was there before is not ours to stop.
    with nullcontext() if run.has_engine() else stopped_by_interrupt(run), closing(for_one_run()) as nursery:
        spawn(nursery, run, orders, progress, call_off)


@contextmanager
def stopped_by_interrupt(run: RunFolder) -> Iterator[None]:
    """Ctrl+C must not leave an engine spending, though it comes just as the engine gets ready."""
    try:
        yield
    except KeyboardInterrupt:
        block_on(tell(run, Stop()))
        raise


def spawn(
    nursery: Nursery, run: RunFolder, orders: Orders, progress: Progress | None, call_off: ExitStack | None = None
) -> None:
    """Starts an engine and waits until it is ready. Closing `call_off`, from any thread, gives the start up."""
    _require_unicode(orders)
    (stdin, to_engine), (from_engine, stdout) = _pipe(), _pipe()
    # The pipe stays open. If it closes before the engine is ready, nobody wants the run any more.
    with from_engine, suppress(BrokenPipeError), to_engine:
        with stdin, stdout, run.log.open("ab") as log:
            nursery.fork(stdin, stdout, log)
        to_engine.write(orders.model_dump_json().encode() + b"\n")
        to_engine.flush()
        if call_off:
            call_off.callback(to_engine.close)
        for report in map(StartupLine.model_validate_json, from_engine):
            if report.ready:
                return
            if report.exit_status is not None:
                raise (BadInput if report.exit_status == BadInput.exit_status else EnvironmentFault)(report.text)
            if progress:
                progress(report.text)
    raise EnvironmentFault(f"The engine failed to start:\n{run.log.read_text(errors='replace')[-2000:].strip()}")


def _require_unicode(orders: Orders) -> None:
    written = json.dumps(orders.model_dump(), default=str, ensure_ascii=False)
    if bad := re.search('[^"]*[\ud800-\udfff][^"]*', written):
        raise BadInput(f"`{bad[0]}` is not UTF-8, which Lean requires of paths and names. Rename it.")


def _pipe() -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")
