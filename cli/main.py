"""The command line. Each command imports what it needs when it runs, so that the quick ones stay quick."""

import io
import os
import sys
from pathlib import Path

import typer

from coprover.agent.system.garbage import collect_seldom
from coprover.cli.commands import batch, machine, mcp, prove, report, runs, search, steer, verify
from coprover.cli.shell.output import warn
from coprover.lean.errors import CoproverError

app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Exit status: 0 accepted by the validator, 1 not, 2 bad input, 3 a failure of the machine or of coprover.",
)
for module in (prove, mcp, runs, steer, batch, report, verify, search, machine):
    app.add_typer(module.commands)


@app.callback(invoke_without_command=True)
def pick(context: typer.Context, version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    """A terminal co-prover for Lean 4. With no command, it opens a picker of runs and open sorries."""
    if version:
        from importlib.metadata import version as installed

        print(f"coprover {installed('coprover')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        prove.pick(Path.cwd(), otherwise=context.get_help())


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8" and os.environ.get("PYTHONUTF8") != "1":
        # Lean reads every path as UTF-8, whatever the locale. Python can be told so only as it starts.
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})
    collect_seldom()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)
    try:
        app(prog_name="coprover")
    except CoproverError as error:
        warn(f"coprover: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        warn(f"coprover: {error}")
        sys.exit(3)
    except Exception:  # noqa: BLE001 (status 1, which Python would give, means "not proved")
        import traceback

        warn(f"{traceback.format_exc()}coprover: this is a fault in coprover.")
        sys.exit(3)
