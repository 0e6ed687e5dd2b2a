"""The command that runs many attempts."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from coprover.cli.shell import options as o

commands = typer.Typer()


@commands.command()
@o.with_settings(*o.FLAGGED)
def batch(
    context: typer.Context,
    paths: Annotated[
        list[str],
        Argument(metavar="PATH...", help="Lean files, targets, folders, lists of targets, or one batch's folder."),
    ],
    attempts: Annotated[int | None, Option(metavar="K", min=1, help="Attempts at each problem. [default: 1]")] = None,
    no_cancel: Annotated[bool, Option("--no-cancel", help="Finish all K, for an unbiased pass@k.")] = False,
    answers: Annotated[
        Literal["hidden", "filled"] | None, Option(help="What to do with PutnamBench's answers. [default: hidden]")
    ] = None,
    total_budget: Annotated[
        float | None, Option(metavar="USD", help="The most for the whole batch. [default: 100, or --budget if more]")
    ] = None,
    jobs: Annotated[
        int | None, Option(metavar="N", min=1, help="Attempts at a time. [default: by cores and memory; 32 on Slurm]")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The batch's folder. [default: in .coprover]")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the targets and the most they can cost.")] = False,
    executor: Annotated[
        Literal["local", "slurm", "submitit-local"], Option(help="submitit-local rehearses Slurm on this machine.")
    ] = "local",
    slurm: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="An option of sbatch, such as partition=cpu. Repeatable.")
    ] = None,
    json: Annotated[bool, Option("--json", help="No UI: print one change a line, and last the totals.")] = False,
    headless: o.Headless = False,
    paused: o.Paused = False,
    yes: o.Yes = False,
    **_: object,
) -> None:
    """Attempt many problems. The same command again resumes."""
    from coprover.cli.flows.batch import run_batch

    run_batch(context)
