"""Commands that steer a running engine from the shell."""

import sys
import time
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from coprover.agent.settings.declarations import named
from coprover.cli.shell import options as o
from coprover.cli.shell.output import has_terminal, say, table, warn
from coprover.lean.errors import BadInput

if TYPE_CHECKING:
    from coprover.agent.run.folder import RunFolder
    from coprover.agent.run.protocol import Request

commands = typer.Typer()
STOP_PATIENCE_SECONDS = 30

T = TypeVar("T")


@commands.command()
@o.with_settings("runs_dir")
def pause(
    context: typer.Context,
    run: o.RunName,
    now: Annotated[bool, typer.Option("--now", help="Interrupt the reply or check that is under way.")] = False,
    **_: object,
) -> None:
    """Pause a run, once what is under way has finished."""
    from coprover.agent.run.protocol import Interrupt, Pause

    _send(o.find(context), Interrupt() if now else Pause())
    say("Paused.")


@commands.command("continue")
@o.with_settings(*named(batch="limit"), "runs_dir")
def continue_(
    context: typer.Context,
    run: o.RunName,
    step: Annotated[bool, typer.Option("--step", help="Pause again after one turn.")] = False,
    **_: object,
) -> None:
    """Let a paused run go on, with new limits if you give any."""
    from coprover.agent.run.protocol import ChangeSettings, Continue

    folder, changes = o.find(context), o.flags(context)
    changes.pop("runs_dir", None)
    if changes:
        _send(folder, ChangeSettings(changes=changes))
    _send(folder, Continue(step=step))
    say("Continuing.")


@commands.command()
@o.with_settings("runs_dir")
def hint(
    context: typer.Context,
    run: o.RunName,
    text: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TEXT]", help="`-` reads it from standard input. None lists the hints."),
    ] = None,
    now: Annotated[bool, typer.Option("--now", help="Interrupt the reply that is under way.")] = False,
    withdraw: Annotated[int | None, typer.Option(metavar="NUMBER", help="Withdraw that hint.")] = None,
    **_: object,
) -> None:
    """Give the model a hint. It stands, word for word, until you withdraw it."""
    from coprover.agent.run.protocol import ChangeHint, GiveHint

    folder = o.find(context)
    if withdraw is not None:
        _send(folder, ChangeHint(id=withdraw, text=None))
        say(f"Hint {withdraw} is withdrawn.")
    if text:
        number = _send(folder, GiveHint(text=sys.stdin.read() if text == ["-"] else " ".join(text), now=now))
        say(f"Hint {number} will reach the model at its next turn.")
    elif withdraw is None:
        hints = folder.load().hints.by_number.items()
        rows = [
            [str(n), "delivered" if h.text == h.told else "pending", h.text] for n, h in hints if h.text is not None
        ]
        say(table(rows) if rows else "There are no hints.")


@commands.command()
@o.with_settings("runs_dir")
def edit(
    context: typer.Context,
    run: o.RunName,
    copy: Annotated[
        bool, typer.Option("--copy", help="Only print the copy's path, for an editor of your choice.")
    ] = False,
    done: Annotated[bool, typer.Option("--done", help="Hand every copy back.")] = False,
    allow_code: o.AllowCode = False,
    **_: object,
) -> None:
    """Edit a copy of the working file in $VISUAL or $EDITOR.

    Each save becomes an edit of the run's, and the agent's own edits wait until the copy is handed back.
    """
    from coprover.agent.run.protocol import CodeInCopy, HandBack, Lend
    from coprover.agent.system.editor import chosen_editor, run_editor

    folder = o.find(context)
    editor, path = chosen_editor(), None
    if not done:
        path = _send(folder, Lend(allowed=_send(folder, CodeInCopy()) if allow_code else ()))
        how_to_finish = f"Each save is taken in. The agent's edits wait for `coprover edit {folder.id} --done`."
        if copy or not editor:
            say(str(path))
            warn(how_to_finish)
            return
        if not has_terminal():
            say(str(path))
        if problem := run_editor(editor, path):
            _send(folder, HandBack(copy_path=path))
            raise BadInput(f"{problem} Set EDITOR, or pass --copy.")
    saved = _send(folder, HandBack(copy_path=path))
    if saved.conflict:
        warn(f"Your edit conflicts with a later change, so it was not taken in. It is kept in {saved.conflict}.")
        raise typer.Exit(1)
    say("The copy is handed back.")
    if path and folder.load().steering.loans:
        say(f"Another is still out. The agent's edits wait for it, or for `coprover edit {folder.id} --done`.")
    if saved.restated:
        names = ", ".join(saved.restated)
        say(f"You changed {names}, which the validator will not accept.")
        say(f"`coprover restate {folder.id}` starts a run with that as its challenge.")


@commands.command()
@o.with_settings("runs_dir")
def submit(context: typer.Context, run: o.RunName, **_: object) -> None:
    """Have the working file validated now."""
    from coprover.agent.run.protocol import Submit

    _send(o.find(context), Submit())
    say("The working file goes to the validator.")


@commands.command()
@o.with_settings("runs_dir")
def stop(context: typer.Context, run: o.RunName, **_: object) -> None:
    """Stop a run. It can be resumed."""
    import asyncio

    from coprover.agent.client.remote import tell
    from coprover.agent.run.protocol import Stop

    folder = o.find(context)
    running = folder.has_engine()
    # Even without an engine, since a `resume` may be about to start one.
    asyncio.run(tell(folder, Stop()))
    if not running:
        say(f"Run {folder.id} is not running.")
        return
    deadline = time.monotonic() + STOP_PATIENCE_SECONDS
    while folder.has_engine() and time.monotonic() < deadline:
        time.sleep(0.02)
    say(f"Run {folder.id} {'is still stopping' if folder.has_engine() else 'has stopped'}.")


def _send(run: "RunFolder", request: "Request[T]") -> T:
    import asyncio

    from coprover.agent.client.remote import send

    return asyncio.run(send(run, request))
