"""Planning a batch or a race from the command line, following it, and saying how it came out."""

import math
import secrets
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn, get_args

import typer

from coprover.agent.journal.events import Outcome
from coprover.agent.loops.registry import pinned
from coprover.agent.run.folder import runs_folder
from coprover.agent.run.homes import BATCH_PREFIX
from coprover.agent.scheduling.capacity import DEFAULT_TOTAL_USD, fitting_jobs, is_free
from coprover.agent.scheduling.folder import Batch, Manifest, Slot, default_folder
from coprover.agent.scheduling.problems import MANIFEST, Problem, find_problems
from coprover.agent.scheduling.scheduler import Executor, Scheduler, ThisMachine
from coprover.agent.scheduling.tally import FINISHED, Tally
from coprover.agent.settings.checks import check_models
from coprover.agent.settings.declarations import ASSISTS
from coprover.agent.settings.layers import anchored, load_settings
from coprover.agent.settings.settings import Settings
from coprover.agent.text.amounts import counted, latency
from coprover.agent.text.cleaning import Answers
from coprover.cli.flows.headless import conclude
from coprover.cli.shell import options as o
from coprover.cli.shell.downloads import offer_missing_tools
from coprover.cli.shell.output import has_terminal, say, say_json, warn
from coprover.lean.errors import BadInput, EnvironmentFault
from coprover.lean.text.source import read_source

SLURM_JOBS = 32
DETAIL_CHARACTERS = 300


def run_batch(context: typer.Context) -> NoReturn:
    given = context.params
    batch, home = _plan(context)
    manifest = batch.manifest
    if given["dry_run"]:
        _rehearse(batch, given["json"])
    _check(manifest.settings, given)
    executor = _executor(batch, given["executor"], given["slurm"] or [])
    offer_missing_tools(manifest.problems[0].file.parent, manifest.settings, given["yes"])
    jobs = given["jobs"] or (SLURM_JOBS if given["executor"] == "slurm" else fitting_jobs(manifest))
    scheduler = _schedule(batch, home, executor, jobs, given)
    solved, states = len(scheduler.solved), Counter(tally.state for tally in scheduler.tallies)
    left = sum(count for state, count in states.items() if state not in (*FINISHED, "cancelled"))
    if given["json"]:
        totals = {"batch": str(batch.path), "problems": len(manifest.problems), "solved": solved, "unfinished": left}
        say_json(totals | {"states": states, "cost_usd": round(scheduler.spent, 9)})
    else:
        helped = sum(tally.accepted and tally.helped for tally in scheduler.tallies)
        aside = f" A person helped with {helped:,} of the proofs." if helped else ""
        say(f"Solved {solved:,} of {len(manifest.problems):,}, for ${scheduler.spent:,.2f}.{aside}")
        say(f"Attempts: {', '.join(f'{count:,} {state}' for state, count in states.most_common())}.")
        going_on = " The same command resumes it." if left else ""
        say(f"`coprover report {_short(batch.path)}` has the figures.{going_on}")
    if scheduler.out_of_money:
        warn(f"The batch's budget of ${manifest.total_budget:g} is spent. Raise --total-budget to go on.")
    raise typer.Exit(0 if solved == len(manifest.problems) else _failure_status(scheduler))


def race(context: typer.Context, file: Path, select: tuple[str, ...]) -> NoReturn:
    """`prove --attempts K`: ordinary runs on the person's own file, which the first proof ends."""
    given, text = context.params, read_source(file).text
    if given["detach"]:
        raise BadInput("--attempts cannot be used with --detach: this command cancels the others at the first proof.")
    settings, attempts = pinned(load_settings(file, o.flags(context))), given["attempts"]
    _check(settings, given)
    offer_missing_tools(file.parent, settings, given["yes"])
    problem = Problem(
        name=f"{file.name}:{','.join(select)}" if select else file.name, file=file.absolute(), select=select, text=text
    )
    home = runs_folder(file, settings.runs_dir)
    manifest = Manifest(settings=settings, sealed=False, attempts=attempts, problems=(problem,))
    batch = Batch.planned(home / f"{BATCH_PREFIX}{secrets.token_hex(4)}", manifest)
    scheduler = _schedule(batch, home, ThisMachine(settings), fitting_jobs(manifest), given)
    begun = [pair for pair in zip(scheduler.slots, scheduler.tallies, strict=True) if pair[0].run.journal.exists()]
    if not begun:
        failure = BadInput if _failure_status(scheduler) == BadInput.exit_status else EnvironmentFault
        raise failure(scheduler.tallies[0].detail or "The start was called off.")
    slot, tally = max(begun, key=lambda pair: (pair[1].accepted, pair[1].state == "unsolved"))
    if given["json"]:
        outcome = tally.state if tally.state in get_args(Outcome) else "error"
        totals = {"outcome": outcome, "cost_usd": round(scheduler.spent, 9), "batch": str(batch.path)}
        say_json(asdict(slot.run.summary()) | totals)
        raise typer.Exit(0 if tally.accepted else _failure_status(scheduler))
    again = "" if tally.accepted else f" `coprover batch {_short(batch.path)}` goes on with them."
    say(f"The {attempts} attempts cost ${scheduler.spent:,.2f} in all.{again}")
    conclude(slot.run, json=False)


def _plan(context: typer.Context) -> tuple[Batch, Path]:
    """The batch, and the folder of its project's runs."""
    given, paths = context.params, context.params["paths"]
    out = given["out"] and Path(given["out"])
    total = given["total_budget"]
    if total is not None and not 0 <= total < math.inf:
        raise BadInput(f"--total-budget cannot be {total}. Give a number of dollars, zero or more.")
    if len(paths) == 1 and not out and Path(paths[0], MANIFEST).is_file():
        out, wanted = Path(paths[0]), Batch.load(Path(paths[0])).manifest
        settings = pinned(wanted.settings.changed(anchored(o.flags(context), Path.cwd())), wanted.settings)
        if given["answers"] not in (None, wanted.answers):
            raise BadInput(f"The batch in {out} has its answers {wanted.answers}. Start another from its problems.")
        near = wanted.problems[0].file
    else:
        answers: Answers = given["answers"] or "hidden"
        problems = tuple(find_problems(paths, answers, warn))
        near = problems[0].file
        settings = pinned(load_settings(near, o.flags(context)))
        wanted = Manifest(settings=settings, answers=answers, problems=problems)
    home = runs_folder(near, settings.runs_dir)
    if out is None:
        out = default_folder(home, paths, settings, wanted.answers)
        if (out / MANIFEST).is_file():
            # The folder's name stands for the choice of tools and of help, and `all` may have grown since.
            had = Batch.load(out).manifest.settings
            settings = settings.model_copy(update={"tools": had.tools, "assist": had.assist})
    elif (out / MANIFEST).is_file() and settings.assist == ASSISTS:
        settings = settings.model_copy(update={"assist": Batch.load(out).manifest.settings.assist})
    if total is None:
        earlier = Batch.load(out).manifest.total_budget if (out / MANIFEST).is_file() else None
        total = max(DEFAULT_TOTAL_USD, settings.budget) if earlier is None else earlier
    changes = {
        "settings": settings,
        "attempts": given["attempts"] or wanted.attempts,
        "cancel": wanted.cancel and not given["no_cancel"],
        "total_budget": total,
    }
    return Batch.planned(out, wanted.model_copy(update=changes)), home


def _check(settings: Settings, given: dict[str, Any]) -> None:
    """What would fail every attempt is found before the first."""
    check_models(settings)
    if _shows_table(given):
        from coprover.tui.main import check_preferences

        check_preferences(settings)


def _rehearse(batch: Batch, json: bool) -> NoReturn:
    manifest, settings = batch.manifest, batch.manifest.settings
    try:
        free = is_free(settings)
    except BadInput as error:
        warn(f"It would not start: {error}")
        free = False
    scheduler = Scheduler(batch, ThisMachine(Settings()), 1, free)
    due, spent = scheduler.due(), scheduler.spent
    to_finish = 0 if free else sum(max(settings.budget - tally.cost_usd, 0) for tally in due)
    most = min(to_finish, max((manifest.total_budget or 0) - spent, 0))
    if json:
        listed = [problem.model_dump(mode="json", exclude={"text"}) for problem in manifest.problems]
        counts = {"batch": str(batch.path), "problems": listed, "attempts": len(scheduler.slots), "left": len(due)}
        say_json(counts | {"spent_usd": spent, "most_usd": most, "most_to_finish_usd": to_finish})
        raise typer.Exit
    say("\n".join(f"{p.name}  (refused: {p.fault})" if p.fault else p.name for p in manifest.problems))
    say(f"{_size(manifest)} with {settings.model}; {len(due):,} left to do.")
    more = " more" if spent else ""
    overshoot = ", plus the calls in flight when a budget runs out" if most else ""
    say(f"It can cost at most ${most:,.2f}{more}{overshoot}.")
    if most < to_finish:
        say(f"That is --total-budget. Finishing can take up to ${to_finish:,.2f}, at ${settings.budget:g} an attempt.")
    raise typer.Exit


def _executor(batch: Batch, name: str, sbatch: list[str]) -> Executor:
    if sbatch and name != "slurm":
        raise BadInput("--slurm has no use without --executor slurm.")
    if name == "local":
        return ThisMachine(batch.manifest.settings)
    for option in (option for option in sbatch if "=" not in option or not option.isprintable()):
        raise BadInput(f"--slurm takes NAME=VALUE, such as partition=cpu, and not `{option}`.")
    if not find_spec("submitit"):
        raise EnvironmentFault(f"--executor {name} needs submitit. Install coprover with its `slurm` extra.")
    from coprover.agent.scheduling.cluster import Cluster

    options = dict(option.split("=", 1) for option in sbatch)
    return Cluster(batch.path / ".jobs", "slurm" if name == "slurm" else "local", options)


def _shows_table(given: dict[str, Any]) -> bool:
    return has_terminal() and not (given["headless"] or given["json"])


def _schedule(batch: Batch, home: Path, executor: Executor, jobs: int, given: dict[str, Any]) -> Scheduler:
    manifest, settings = batch.manifest, batch.manifest.settings
    with batch.held(home):
        free = is_free(settings)
        total = manifest.total_budget if manifest.total_budget is not None else manifest.attempts * settings.budget
        money = "It costs nothing" if free else f"The budget is ${settings.budget:g} an attempt and ${total:g} in all"
        warn(f"{_size(manifest)} with {settings.model}, {jobs} at a time, in {_short(batch.path)}. {money}.")
        if settings.sandbox == "none":
            warn("The sandbox is off: the model's Lean code runs with all your rights, and can read any answer.")
        if given["paused"]:
            warn("Each attempt starts paused, and waits for `coprover continue RUN`.")
        scheduler = Scheduler(batch, executor, jobs, free, given["paused"])
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: scheduler.stopping.set())
        if _shows_table(given):
            _watch(scheduler, settings)
        else:
            scheduler.changed = _tell_json if given["json"] else _tell
            scheduler.run()
    if _shows_table(given):
        for slot, tally in zip(scheduler.slots, scheduler.tallies, strict=True):
            if tally.state in ("error", "refused") and slot.number == 1:
                _tell(slot, tally)
    return scheduler


def _watch(scheduler: Scheduler, settings: Settings) -> None:
    from coprover.tui.main import watch_batch

    with ThreadPoolExecutor(1) as thread:
        scheduling = thread.submit(scheduler.run)
        try:
            watch_batch(scheduler, scheduling.done, settings)
        finally:
            scheduler.stopping.set()
        scheduling.result()


def _tell(slot: Slot, tally: Tally) -> None:
    if tally.state not in ("starting", "running", "waiting"):
        detail = "" if tally.accepted else " ".join(tally.detail.split())[:DETAIL_CHARACTERS]
        figures = f"${tally.cost_usd:.2f}  {latency(tally.active_seconds):>7}  {slot.run.id}"
        with suppress(BrokenPipeError):
            say(f"{tally.state:<11} {figures}  {slot.problem.name} #{slot.number}  {detail}".rstrip())


def _tell_json(slot: Slot, tally: Tally) -> None:
    change = tally.model_dump(include={"state", "detail", "cost_usd"})
    with suppress(BrokenPipeError):
        say_json({"problem": slot.problem.name, "attempt": slot.number, "run": slot.run.id, **change})


def _failure_status(scheduler: Scheduler) -> int:
    states = {tally.state for tally in scheduler.tallies}
    if states == {"refused"}:
        return BadInput.exit_status
    none_began = "unsolved" in states and not any(slot.run.journal.exists() for slot in scheduler.slots)
    return EnvironmentFault.exit_status if none_began or states & {"error", "interrupted"} else 1


def _size(manifest: Manifest) -> str:
    problems = len(manifest.problems)
    attempts = problems * manifest.attempts
    return f"{counted(attempts, 'attempt')} at {counted(problems, 'problem')}"


def _short(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
