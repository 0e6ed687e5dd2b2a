"""Options that several commands share. One that is named as a setting overrides that setting."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

if TYPE_CHECKING:
    from coprover.agent.runs import RunFolder


def _text(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, show_default=False)


Run = Annotated[str, Argument(metavar="RUN", help="An id, a unique prefix, `last`, or a run's folder.")]
RunsDir = Annotated[Path | None, _text("DIR", "Where runs are kept. [default: .coprover in the project]")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
JsonLines = Annotated[bool, Option("--json", help="No UI: print one event a line, and last the outcome.")]
Headless = Annotated[bool, Option("--headless", help="No UI: print progress lines.")]
Detach = Annotated[bool, Option("--detach", help="Start the engine, print the run's id and return.")]
Paused = Annotated[bool, Option("--paused", help="Wait for `continue`, so that you can hint or edit first.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Download Lean or bubblewrap, if missing, without asking.")]

Model = Annotated[
    str | None,
    _text(
        "PROVIDER:NAME",
        "anthropic, openai, gemini, deepseek, mistral or openrouter; compatible:NAME with --base-url; or `tactics`, "
        "which needs no model. [default: by the key that is set]",
    ),
]
BaseUrl = Annotated[str | None, _text("URL", "The model's endpoint.")]
Price = Annotated[str | None, _text("IN,OUT[,...]", "Dollars a million tokens: input, output, cache read, write.")]
Effort = Annotated[str | None, _text("LEVEL", "Reasoning effort: none, low, medium, high, xhigh or max.")]
ReflectionModel = Annotated[str | None, _text("PROVIDER:NAME", "The model that reflects. [default: --model]")]
Reflection = Annotated[str | None, _text("INPUT", "What a reflection reads: transcript (default), final, or off.")]
Prompt = Annotated[str | None, _text("brief|detailed|DIR", "The system prompts. [default: detailed]")]
Tools = Annotated[str | None, _text("LIST", "Tools or groups (search, scratch, server) beside the file tools.")]
Strategy = Annotated[str | None, _text("h1|refine", "The loop. [default: h1]")]
Memory = Annotated[str | None, _text("none|history|notes", "What `refine` remembers. [default: notes]")]
History = Annotated[int | None, _text("N", "How many attempts `--memory history` keeps. [default: 5]")]
NoReviewer = Annotated[bool, Option("--no-reviewer", help="`refine` asks no reviewer model.")]
WebSearch = Annotated[bool, Option("--web-search", help="Let the model search the web, through Tavily.")]
Budget = Annotated[float | None, _text("USD", "The most to spend in all. [default: 20]")]
Turns = Annotated[int | None, _text("T", "Turns before a submission is forced. [default: 50]")]
Iterations = Annotated[int | None, _text("N", "The most iterations in all.")]
TimeLimit = Annotated[str | None, _text("TIME", "The most active time in all: seconds, or 90m, 12h, 4d.")]
CheckTimeout = Annotated[str | None, _text("SECONDS", "The limit for one check of the file. [default: 1200]")]
AllowDisproof = Annotated[bool, Option("--allow-disproof", help="Accept a proof of TARGET.disproof.")]
Assume = Annotated[list[str] | None, _text("NAME", "An open theorem or axiom that the proof may use. Repeatable.")]
Strict = Annotated[bool, Option("--strict", help="Also reject code, changed commands, and an unused sorry or axiom.")]
OnlineSearch = Annotated[bool, Option("--online-search", help="Also ask LeanExplore, Loogle and LeanSearch.")]
NoSandbox = Annotated[bool, Option("--no-sandbox", help="Run the model's Lean code with all your rights.")]
AllowCode = Annotated[bool, Option("--allow-code", help="Take code of the model's too, once you have read it.")]
Keymap = Annotated[str | None, _text("NAME|FILE", "default, vim, emacs, or a TOML file.")]


def flags(context: Context) -> dict[str, Any]:
    """The settings that the command line gives."""
    from coprover.agent.settings import Settings

    given = context.params | {"sandbox": "none" if context.params.get("no_sandbox") else None}
    return ({"reviewer": False} if given.get("no_reviewer") else {}) | {
        name: value
        for name, value in given.items()
        if name in Settings.model_fields and value is not None and value is not False and value not in ((), [])
    }


def runs_home(runs_dir: Path | None) -> Path:
    from coprover.agent.runs import runs_folder
    from coprover.agent.setting_files import configured_runs_dir

    return runs_folder(Path.cwd(), runs_dir.absolute() if runs_dir else configured_runs_dir(Path.cwd()))


def find(name: str, runs_dir: Path | None) -> "RunFolder":
    from coprover.agent.runs import find_run

    return find_run(runs_home(runs_dir), name)
