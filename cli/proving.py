"""Commands that start an engine."""

import re
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coprover.cli import STARTED_AT
from coprover.cli import options as o
from coprover.cli.output import has_terminal, say, say_json, warn
from coprover.lean.errors import BadInput

if TYPE_CHECKING:
    from coprover.agent.runs import RunFolder
    from coprover.agent.settings import Settings

commands = typer.Typer()
PROBLEMS = Path(__file__).parent / "problems"


@commands.command()
def demo(
    context: typer.Context,
    problem: Annotated[
        str, typer.Argument(metavar="[alone|together]", help="`together` needs a lemma or a hint from you.")
    ] = "alone",
    model: o.Model = None,
    base_url: o.BaseUrl = None,
    budget: o.Budget = None,
    no_sandbox: o.NoSandbox = False,
    runs_dir: o.RunsDir = None,
    keymap: o.Keymap = None,
    headless: o.Headless = False,
    json: o.JsonLines = False,
    detach: o.Detach = False,
    yes: o.Yes = False,
) -> None:
    """Watch a bundled problem being proved."""
    import platformdirs

    bundled = {path.stem.lower(): path for path in PROBLEMS.glob("*.lean")}
    if problem not in bundled:
        raise BadInput(f"There is no demo `{problem}`. The choices are: {', '.join(sorted(bundled))}.")
    # A fresh copy outside any project, which `apply` may then change.
    file = platformdirs.user_cache_path("coprover") / "demo" / bundled[problem].name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(bundled[problem].read_bytes())
    _prove(context, file, (), {"runs_dir": o.runs_home(runs_dir)})


@commands.command()
def prove(
    context: typer.Context,
    target: Annotated[str, typer.Argument(metavar="TARGET", help="File.lean, File.lean:Name or File.lean:LINE.")],
    model: o.Model = None,
    base_url: o.BaseUrl = None,
    price: o.Price = None,
    effort: o.Effort = None,
    reflection_model: o.ReflectionModel = None,
    reflection: o.Reflection = None,
    prompt: o.Prompt = None,
    tools: o.Tools = None,
    strategy: o.Strategy = None,
    memory: o.Memory = None,
    history: o.History = None,
    no_reviewer: o.NoReviewer = False,
    budget: o.Budget = None,
    turns: o.Turns = None,
    iterations: o.Iterations = None,
    time_limit: o.TimeLimit = None,
    check_timeout: o.CheckTimeout = None,
    allow_disproof: o.AllowDisproof = False,
    assume: o.Assume = None,
    strict: o.Strict = False,
    online_search: o.OnlineSearch = False,
    web_search: o.WebSearch = False,
    no_sandbox: o.NoSandbox = False,
    runs_dir: o.RunsDir = None,
    keymap: o.Keymap = None,
    headless: o.Headless = False,
    json: o.JsonLines = False,
    paused: o.Paused = False,
    detach: o.Detach = False,
    attempts: Annotated[int, typer.Option(metavar="K", min=1, help="Race K attempts, each with the budget.")] = 1,
    yes: o.Yes = False,
) -> None:
    """Prove a file's open theorems, or one of them."""
    from coprover.agent.launch import parse_target

    if attempts > 1:
        from coprover.cli.conducting import race

        race(context, *parse_target(target))
    _prove(context, *parse_target(target), {})


@commands.command()
def resume(
    context: typer.Context,
    run: o.Run,
    model: o.Model = None,
    base_url: o.BaseUrl = None,
    price: o.Price = None,
    effort: o.Effort = None,
    reflection_model: o.ReflectionModel = None,
    budget: o.Budget = None,
    turns: o.Turns = None,
    iterations: o.Iterations = None,
    time_limit: o.TimeLimit = None,
    check_timeout: o.CheckTimeout = None,
    no_sandbox: o.NoSandbox = False,
    runs_dir: o.RunsDir = None,
    keymap: o.Keymap = None,
    headless: o.Headless = False,
    json: o.JsonLines = False,
    paused: o.Paused = False,
    detach: o.Detach = False,
) -> None:
    """Go on with a run that has stopped, where it left off. Limits count what it has already used."""
    _resume(context, o.find(run, runs_dir), _changes(context))


@commands.command()
def fork(
    context: typer.Context,
    run: o.Run,
    at: Annotated[str, typer.Option(metavar="ITERATION[:TURN]", help="Go back to just before this.")],
    model: o.Model = None,
    base_url: o.BaseUrl = None,
    price: o.Price = None,
    effort: o.Effort = None,
    reflection_model: o.ReflectionModel = None,
    prompt: o.Prompt = None,
    tools: o.Tools = None,
    budget: o.Budget = None,
    turns: o.Turns = None,
    iterations: o.Iterations = None,
    time_limit: o.TimeLimit = None,
    runs_dir: o.RunsDir = None,
    keymap: o.Keymap = None,
    headless: o.Headless = False,
    json: o.JsonLines = False,
    paused: o.Paused = False,
    detach: o.Detach = False,
) -> None:
    """Start a new run from an earlier point of another, with a budget of its own."""
    from coprover.agent import fork as forking
    from coprover.agent.journal.history import offset_before

    if not (place := re.fullmatch(r"(\d+)(?::(\d+))?", at)):
        raise BadInput(f"--at takes ITERATION or ITERATION:TURN, such as 3 or 3:12, and not `{at}`.")
    parent = o.find(run, runs_dir)
    offset = offset_before(parent.journal, parent.load(), int(place[1]), int(place[2]) if place[2] else None)
    _resume(context, forking.fork(parent, offset, _changes(context)), {})


@commands.command()
def restate(
    context: typer.Context,
    run: o.Run,
    runs_dir: o.RunsDir = None,
    keymap: o.Keymap = None,
    headless: o.Headless = False,
    json: o.JsonLines = False,
    detach: o.Detach = False,
) -> None:
    """Start a new run whose challenge is a run's working file, after you have repaired a statement in it."""
    import asyncio

    from coprover.agent import fork as forking
    from coprover.agent.configuration import load_settings
    from coprover.agent.protocol import Stop
    from coprover.agent.remote import tell

    parent, preferences = o.find(run, runs_dir), load_settings(Path.cwd(), {"keymap": keymap})
    restated = forking.restate(parent, attended=_prepare_screen(context, preferences), progress=warn)
    if parent.has_engine():
        asyncio.run(tell(parent, Stop(why=f"It was restated as run {restated.id}.")))
        warn(f"Run {parent.id} is stopped. `coprover resume {parent.id}` goes on with the old statement.")
    _stay_with(context, restated, preferences, start=1)


def pick(folder: Path, otherwise: str) -> None:
    if not has_terminal():
        say(otherwise)
        return
    from coprover.agent.configuration import load_settings
    from coprover.cli.following import conclude
    from coprover.tui import main as tui

    settings = load_settings(folder)
    tui.check_preferences(settings)
    if run := tui.pick(folder, settings):
        conclude(run, json=False)


def _prove(context: typer.Context, file: Path, select: tuple[str, ...], overrides: dict[str, Any]) -> None:
    from coprover.agent import launch
    from coprover.agent.configuration import load_settings
    from coprover.cli.tending import offer_missing_tools
    from coprover.lean.source import read_source

    read_source(file)
    settings = load_settings(file, o.flags(context) | overrides)
    _require_own_model(settings.model)
    launch.check_models(settings)
    attended = _prepare_screen(context, settings, file)
    offer_missing_tools(file.parent, settings, context.params["yes"])
    _announce(settings)
    plan = launch.Plan(file=file, select=select, settings=settings)
    run = launch.start(plan, attended=attended, paused=context.params.get("paused", False), progress=warn)
    _stay_with(context, run, settings, start=1)


def _resume(context: typer.Context, run: "RunFolder", changes: dict[str, Any]) -> None:
    from coprover.agent import launch
    from coprover.agent.configuration import load_settings
    from coprover.cli.following import conclude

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
    from coprover.agent.configuration import anchored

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
    from coprover.agent.launch import stopped_by_interrupt

    json = context.params["json"]
    if context.params["detach"]:
        say_json({"run": run.id, "outcome": None, "proof": None, "cost_usd": 0.0}) if json else say(run.id)
        return
    with stopped_by_interrupt(run):
        from coprover.cli.following import conclude, follow

        if _shows_screen(context):
            from coprover.tui.main import watch

            run = watch(run, settings)
        else:
            follow(run, start, json, owns=True)
    conclude(run, json)
