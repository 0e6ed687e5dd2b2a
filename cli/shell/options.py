"""Options that several commands share, and the flags of the settings."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from coprover.agent.settings.declarations import RULES, flag_of
from coprover.agent.settings.rules import Flag

if TYPE_CHECKING:
    from coprover.agent.run.folder import RunFolder


RunName = Annotated[str, Argument(metavar="RUN", help="An id, a unique prefix, `last`, or a run's folder.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
JsonLines = Annotated[bool, Option("--json", help="No UI: print one event a line, and last the outcome.")]
Headless = Annotated[bool, Option("--headless", help="No UI: print progress lines.")]
Detach = Annotated[bool, Option("--detach", help="Start the engine, print the run's id and return.")]
Paused = Annotated[bool, Option("--paused", help="Wait for `continue`, so that you can hint or edit first.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Download Lean or bubblewrap, if missing, without asking.")]

AllowCode = Annotated[bool, Option("--allow-code", help="Take code of the model's too, once you have read it.")]

FLAGGED = [name for name, rule in RULES.items() if rule.flag]
Callback = Callable[..., None]


def with_settings(*names: str, changing: Collection[str] = ()) -> Callable[[Callback], Callback]:
    """Gives a command the flags of these settings, and of all that may change at these times, in place of its `**`."""

    def add(command: Callback) -> Callback:
        *own, _ = inspect.signature(command).parameters.values()
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None if flag.metavar else False,
                annotation=_option(name, flag),
            )
            for name, rule in RULES.items()
            if (flag := rule.flag) and (name in names or rule.changes in changing)
        ]
        # The flags come after the arguments, and before the options that say how to watch.
        first = [parameter for parameter in own if parameter.default is parameter.empty]
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*first, *added, *own[len(first) :])]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return add


def _option(name: str, flag: Flag) -> Any:
    """Its value stays text, since the setting parses it."""
    kind: Any = bool if flag.metavar is None else list[str] | None if flag.repeats else str | None
    return Annotated[kind, Option(flag_of(name), metavar=flag.metavar, help=flag.help, show_default=False)]


def flags(context: Context) -> dict[str, Any]:
    """The settings that the command line gives."""
    return {
        name: flag.sets if value is True else list(value) if flag.repeats else value
        for name, value in context.params.items()
        if name in RULES and (flag := RULES[name].flag) and value not in (None, False, (), [])
    }


def runs_home(context: Context | None = None) -> Path:
    """Where the runs are that a command means. It can name the folder if it has the flag of `runs_dir`."""
    from coprover.agent.run.folder import runs_folder
    from coprover.agent.settings.files import configured_runs_dir

    given = context.params.get("runs_dir") if context else None
    return runs_folder(Path.cwd(), Path(given).absolute() if given else configured_runs_dir(Path.cwd()))


def find(context: Context) -> "RunFolder":
    """The run that a command's `RUN` names."""
    from coprover.agent.run.folder import find_run

    return find_run(runs_home(context), context.params["run"])
