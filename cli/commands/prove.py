"""Commands that start an engine."""

import re
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coprover.cli import STARTED_AT
from coprover.cli.shell import options as o
from coprover.cli.shell.output import has_terminal, say, say_json, warn
from coprover.lean.errors import BadInput

if TYPE_CHECKING:
    from coprover.agent.run.folder import RunFolder
    from coprover.agent.run.orders import Plan
    from coprover.agent.settings.settings import Settings

commands = typer.Typer()
PROBLEMS = Path(__file__).parent.parent / "problems"


@commands.command()
@o.with_settings("model", "base_url", "budget", "sandbox", "runs_dir", "keymap")
def demo(
    context: typer.Context,
    problem: Annotated[
        str, typer.Argument(metavar="[alone|together]", help="`together` needs a lemma or a hint from you.")
    ] = "alone",
    headless: o.Headless = False,
    json: o.JsonLines = False,
    detach: o.Detach = False,
    yes: o.Yes = False,
    **_: object,
) -> None:
    """Watch a bundled problem being proved."""
    _start_nursery()
    import platformdirs

    bundled = {path.stem.lower(): path for path in PROBLEMS.glob("*.lean")}
    if problem not in bundled:
        raise BadInput(f"There is no demo `{problem}`. The choices are: {', '.join(sorted(bundled))}.")
    # A fresh copy outside any project, which `apply` may then change.
    file = platformdirs.user_cache_path("coprover") / "demo" / bundled[problem].name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(bundled[problem].read_bytes())
    _prove(context, file, (), {"runs_dir": o.runs_home(context)})


@commands.command()
@o.with_settings(*o.FLAGGED)
def prove(
    context: typer.Context,
    target: Annotated[str, typer.Argument(metavar="TARGET", help="File.lean, File.lean:Name or File.lean:LINE.")],
    headless: o.Headless = False,
    json: o.JsonLines = False,
    paused: o.Paused = False,
    detach: o.Detach = False,
    attempts: Annotated[int, typer.Option(metavar="K", min=1, help="Race K attempts, each with the budget.")] = 1,
    yes: o.Yes = False,
    **_: object,
) -> None:
    """Prove a file's open theorems, or one of them."""
    if attempts == 1:
        _start_nursery()
    from coprover.agent.client.launch import parse_target

    if attempts > 1:
        from coprover.cli.flows.batch import race

        race(context, *parse_target(target))
    _prove(context, *parse_target(target), {})


@commands.command()
@o.with_settings(changing=["any time", "on resume"])
def resume(
    context: typer.Context,
    run: o.RunName,
    headless: o.Headless = False,
    json: o.JsonLines = False,
    paused: o.Paused = False,
    detach: o.Detach = False,
    **_: object,
) -> None:
    """Go on with a run that has stopped, where it left off. Limits count what it has already used."""
    _start_nursery()
    _resume(context, o.find(context), _changes(context))


@commands.command()
@o.with_settings(changing=["any time", "on resume", "new conversation"])
def fork(
    context: typer.Context,
    run: o.RunName,
    at: Annotated[str, typer.Option(metavar="ITERATION[:TURN]", help="Go back to just before this.")],
    headless: o.Headless = False,
    json: o.JsonLines = False,
    paused: o.Paused = False,
    detach: o.Detach = False,
    **_: object,
) -> None:
    """Start a new run from an earlier point of another, with a budget of its own."""
    from coprover.agent.client import fork as forking
    from coprover.agent.journal.history import offset_before

    if not (place := re.fullmatch(r"(\d+)(?::(\d+))?", at)):
        raise BadInput(f"--at takes ITERATION or ITERATION:TURN, such as 3 or 3:12, and not `{at}`.")
    parent = o.find(context)
    offset = offset_before(parent.journal, parent.load(), int(place[1]), int(place[2]) if place[2] else None)
    _resume(context, forking.fork(parent, offset, _changes(context)), {})


@commands.command()
@o.with_settings("runs_dir", "keymap")
def restate(
    context: typer.Context,
    run: o.RunName,
    headless: o.Headless = False,
    json: o.JsonLines = False,
    detach: o.Detach = False,
    **_: object,
) -> None:
    """Start a new run whose challenge is a run's working file, after you have repaired a statement in it."""
    import asyncio

    from coprover.agent.client import fork as forking
    from coprover.agent.client.remote import tell
    from coprover.agent.run.protocol import Stop
    from coprover.agent.settings.layers import load_settings

    parent, preferences = o.find(context), load_settings(Path.cwd(), {"keymap": context.params["keymap"]})
    restated = forking.restate(parent, attended=_prepare_screen(context, preferences), progress=warn)
    if parent.has_engine():
        asyncio.run(tell(parent, Stop(why=f"It was restated as run {restated.id}.")))
        warn(f"Run {parent.id} is stopped. `coprover resume {parent.id}` goes on with the old statement.")
    _stay_with(context, restated, preferences, start=1)


@commands.command()
@o.with_settings(
    "model",
    "base_url",
    "effort",
    "price",
    "budget",
    "turns",
    "time_limit",
    "check_timeout",
    "assume",
    "sandbox",
    "runs_dir",
    "keymap",
)
def polish(
    context: typer.Context,
    run: Annotated[str, typer.Argument(metavar="RUN|TARGET", help="A run with a proof, or File.lean:Name.")],
    text: Annotated[str, typer.Argument(metavar="[TEXT]", help="What the model is to do. [default: shorten it]")] = "",
    headless: o.Headless = False,
    json: o.JsonLines = False,
    detach: o.Detach = False,
    yes: o.Yes = False,
    **_: object,
) -> None:
    """Shorten and tidy a finished proof, the model's or your own."""
    _start_nursery()
    from coprover.agent.client.launch import parse_target
    from coprover.agent.client.polish import plan_for_run, plan_for_target
    from coprover.agent.settings.layers import load_settings

    file, select = parse_target(run)
    if file.suffix == ".lean":
        plan = plan_for_target(file, select, text, load_settings(file, o.flags(context)))
    else:
        plan = plan_for_run(o.find(context), text, _changes(context))
    _start(context, plan)


def pick(folder: Path, otherwise: str) -> None:
    if not has_terminal():
        say(otherwise)
        return
    from coprover.agent.settings.layers import load_settings
    from coprover.cli.flows.headless import conclude
    from coprover.tui import main as tui

    settings = load_settings(folder)
    tui.check_preferences(settings)
    if run := tui.pick(folder, settings):
        conclude(run, json=False)


def _start_nursery() -> None:
    from coprover.agent.client.nursery import start_early

    start_early()


def _prove(context: typer.Context, file: Path, select: tuple[str, ...], overrides: dict[str, Any]) -> None:
    from coprover.agent.run.orders import Plan
    from coprover.agent.settings.layers import load_settings
    from coprover.lean.text.source import read_source

    read_source(file)
    _start(context, Plan(file=file, select=select, settings=load_settings(file, o.flags(context) | overrides)))


def _start(context: typer.Context, plan: "Plan") -> None:
    from coprover.agent.client import launch
    from coprover.agent.settings.checks import check_models
    from coprover.cli.shell.downloads import offer_missing_tools
    from coprover.lean.text.source import read_source

    file, settings, text = plan.file, plan.settings, read_source(plan.file).text
    _require_own_model(settings.model)
    check_models(settings)
    attended = _prepare_screen(context, settings, file)
    offer_missing_tools(file.parent, settings, context.params["yes"])
    _announce(settings)
    paused = context.params.get("paused", False)
    if attended:
        from coprover.cli.flows.headless import conclude
        from coprover.tui.main import watch_start

        conclude(watch_start(launch.BackgroundStart(plan, paused), text, settings), json=False)
    _stay_with(context, launch.start(plan, paused=paused, progress=warn), settings, start=1)


def _resume(context: typer.Context, run: "RunFolder", changes: dict[str, Any]) -> None:
    from coprover.agent.client import launch
    from coprover.agent.settings.layers import load_settings
    from coprover.cli.flows.headless import conclude

    summary = run.summary()
    if summary.proof:
        conclude(run, context.params["json"])
    _require_own_model(changes.get("model", summary.model))
    preferences = load_settings(Path.cwd(), {"keymap": context.params["keymap"]})
    attended = _prepare_screen(context, preferences)
    launch.resume(run, changes, attended=attended, paused=context.params["paused"], progress=warn, asked_at=STARTED_AT)
    _stay_with(context, run, preferences, start=summary.journal_bytes)


def _require_own_model(model: str) -> None:
    from coprover.agent.models.catalog import OUTSIDE

    if model == OUTSIDE:
        raise BadInput("An outside agent starts and resumes its runs with `coprover mcp`. To take over, pass --model.")


def _changes(context: typer.Context) -> dict[str, Any]:
    from coprover.agent.settings.layers import anchored

    return anchored(o.flags(context) | {"runs_dir": None, "keymap": None}, Path.cwd())


def _shows_screen(context: typer.Context) -> bool:
    return has_terminal() and not any(context.params[name] for name in ("headless", "json", "detach"))


def _prepare_screen(context: typer.Context, settings: "Settings", near: Path = Path()) -> bool:
    """A bad keymap must be found before anything is spent."""
    if _shows_screen(context):
        from coprover.tui.main import check_preferences

        check_preferences(settings, near)
    else:
        # Without the app, SIGTERM stops the run as Ctrl+C does, from its first moment.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    return _shows_screen(context)


def _announce(settings: "Settings") -> None:
    if settings.model == "tactics":
        warn("No language model is in use, only Lean's own automation. Set a provider's key or pass --model for one.")
    else:
        warn(f"Using {settings.model}, with a budget of ${settings.budget:g}.")
    if settings.sandbox == "none":
        warn("The sandbox is off: the model's Lean code runs with all your rights.")


def _stay_with(context: typer.Context, run: "RunFolder", settings: "Settings", start: int) -> None:
    from coprover.agent.client.launch import stopped_by_interrupt

    json = context.params["json"]
    if context.params["detach"]:
        say_json({"run": run.id, "outcome": None, "proof": None, "cost_usd": 0.0}) if json else say(run.id)
        return
    with stopped_by_interrupt(run):
        from coprover.cli.flows.headless import conclude, follow

        if _shows_screen(context):
            from coprover.tui.main import watch

            run = watch(run, settings)
        else:
            follow(run, start, json, owns=True)
    conclude(run, json)
