"""Every setting, with its type, its rules and its default. A run's settings are journalled, so none is a secret.

The command line reads its options from here, so this imports nothing slow.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args

from coprover.agent.settings.rules import Bound, Flag, Rule

if TYPE_CHECKING:
    from coprover.agent.models.base import Effort, Price

PROMPT_SETS = ("brief", "detailed")
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_RATES = ("input", "output", "cache_read", "cache_write", "cache_write_long")

Assist = Literal[
    "nudges",
    "countdown",
    "names",
    "early",
    "autosubmit",
    "edits",
    "trials",
    "brevity",
    "tactics",
    "warnings",
    "casts",
    "scope",
    "project",
]
"""The kinds of help that h1 does not give."""
ASSISTS: tuple[Assist, ...] = get_args(Assist)

Count = Annotated[int, Bound(ge=1)]
Seconds = Annotated[float, Bound(gt=0)]


def _list(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _assists(value: object) -> object:
    words = _list(value)
    if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
        return value
    unknown = [name for word in words if (name := word.removeprefix("-")) not in (*ASSISTS, "all", "none")]
    is_all = "all" in words or (bool(words) and all(word.startswith("-") for word in words))
    return unknown or [name for name in ASSISTS if (is_all or name in words) and f"-{name}" not in words]


def _duration(value: object) -> object:
    if not isinstance(value, str):
        return value
    if found := re.fullmatch(r"(\d+(?:\.\d+)?) *([smhd]?)", value.strip()):
        return float(found[1]) * _SECONDS_IN[found[2]]
    raise ValueError("give seconds, or a number with s, m, h or d, such as 90m")


def _price(value: object) -> object:
    rates = _list(value)
    if not isinstance(rates, list):
        return value
    if not 2 <= len(rates) <= len(_RATES):
        raise ValueError("give IN,OUT[,CACHE_READ[,CACHE_WRITE[,CACHE_WRITE_LONG]]] in dollars a million tokens")
    return dict(zip(_RATES, rates, strict=False))


def _always(_: object) -> bool:
    return True


def _is_prompt_folder(value: object) -> bool:
    return value not in PROMPT_SETS


def _is_keymap_file(value: object) -> bool:
    return str(value).lower().endswith(".toml")


_ENDPOINT = Rule(project="refused", changes="on resume", batch="circumstance")
_MODELS = (
    "anthropic, openai, gemini, deepseek, mistral or openrouter; compatible:NAME with --base-url; or `tactics`, "
    "which needs no model. [default: by the key that is set]"
)


class Declared:
    model: Annotated[str, Rule(Flag("PROVIDER:NAME", _MODELS), project="same seller")] = "tactics"
    base_url: Annotated[
        str | None, Rule(Flag("URL", "The model's endpoint."), "refused", batch="circumstance", after_takeover=True)
    ] = None
    effort: Annotated["Effort | None", Rule(Flag("LEVEL", "none, low, medium, high, xhigh or max."))] = None
    price: Annotated[
        "Price | None",
        Rule(
            Flag("IN,OUT[,...]", "Dollars a million tokens."),
            project="refused",
            parse=_price,
            of_model=True,
            after_takeover=True,
        ),
    ] = None
    cache_lifetime: Annotated[Literal["5m", "1h"], Rule()] = "1h"
    # These two bound the call in flight, which may pass a budget.
    max_output_tokens: Annotated[Count | None, Rule(project="lower", of_model=True, after_takeover=True)] = None
    context_tokens: Annotated[Count | None, Rule(project="lower", of_model=True, after_takeover=True)] = None
    stall_seconds: Annotated[Seconds | None, Rule(project="ignored", batch="circumstance", parse=_duration)] = None

    reflection: Annotated[
        Literal["transcript", "final", "off"],
        Rule(Flag("INPUT", "What a reflection reads: transcript (default), final, or off."), after_takeover=True),
    ] = "transcript"
    reflection_model: Annotated[
        str | None, Rule(Flag("PROVIDER:NAME", "The model that reflects. [default: --model]"), project="same seller")
    ] = None
    reflection_effort: Annotated["Effort | None", Rule()] = None
    reflection_price: Annotated["Price | None", Rule(project="refused", parse=_price, after_takeover=True)] = None
    reflection_prompt: Annotated[str | None, Rule(is_path=_is_prompt_folder)] = None

    strategy: Annotated[
        str, Rule(Flag("LOOP", "h1 (default), refine, or a plug-in's loop."), changes="new conversation")
    ] = "h1"
    prompt: Annotated[
        str,
        Rule(
            Flag("brief|detailed|DIR", "The system prompts. [default: detailed]"),
            changes="new conversation",
            is_path=_is_prompt_folder,
        ),
    ] = "detailed"
    tools: Annotated[
        tuple[str, ...],
        Rule(
            Flag("LIST", "Tools or groups (search, scratch, server) beside the file tools."),
            changes="new conversation",
            parse=_list,
        ),
    ] = ("all",)
    assist: Annotated[
        tuple[Assist, ...],
        Rule(
            Flag("LIST|none", "The help that the model gets beyond h1's interface, as in all,-early. [default: all]"),
            changes="new conversation",
            parse=_assists,
        ),
    ] = ASSISTS
    plugins: Annotated[
        tuple[Path, ...],
        Rule(
            Flag("FILE.py", "A file with more tools or loops. Repeatable.", name="--plugin", repeats=True),
            project="refused",
            changes="on resume",
            parse=_list,
            is_path=_always,
        ),
    ] = ()
    memory: Annotated[
        Literal["none", "history", "notes"],
        Rule(Flag("none|history|notes", "What `refine` remembers. [default: notes]")),
    ] = "notes"
    history: Annotated[Count, Rule(Flag("N", "How many proposals `--memory history` keeps. [default: 5]"))] = 5
    reviewer: Annotated[bool, Rule(Flag(None, "`refine` asks no reviewer model.", "--no-reviewer", sets=False))] = True

    budget: Annotated[
        float,
        Bound(ge=0),
        Rule(Flag("USD", "The most that a run spends. [default: 20]"), project="lower", batch="limit"),
    ] = 20
    turns: Annotated[
        Count,
        Rule(Flag("T", "Turns before a submission is forced. [default: 50]"), project="lower", after_takeover=True),
    ] = 50
    iterations: Annotated[Count | None, Rule(Flag("N", "The most iterations in all."), "lower", batch="limit")] = None
    time_limit: Annotated[
        Seconds | None,
        Rule(Flag("TIME", "The most active time: seconds, or 90m, 12h, 4d."), "lower", batch="limit", parse=_duration),
    ] = None
    check_timeout: Annotated[
        Seconds,
        Rule(Flag("SECONDS", "The limit for one check. [default: 1200]"), batch="circumstance", parse=_duration),
    ] = 1200
    scratch_timeout: Annotated[Seconds | None, Rule(batch="circumstance", parse=_duration)] = None
    memory_limit_mb: Annotated[Count | None, Rule(project="lower", changes="on resume", batch="circumstance")] = None

    allow_disproof: Annotated[bool, Rule(Flag(None, "Accept a proof of TARGET.disproof."), "only off", "never")] = False
    assume: Annotated[
        tuple[str, ...],
        Rule(
            Flag(
                "NAME", "An open theorem or axiom that the proof may use, or `open` for all. Repeatable.", repeats=True
            ),
            project="only off",
            changes="on resume",
            parse=_list,
        ),
    ] = ()
    strict: Annotated[
        bool, Rule(Flag(None, "Also reject code, changed commands, and an unused sorry or axiom."), "only on", "never")
    ] = False

    index_modules: Annotated[tuple[str, ...], Rule(changes="on resume", parse=_list)] = ("Init", "Std", "Lean", "Lake")
    online_search: Annotated[
        bool, Rule(Flag(None, "Also ask LeanExplore, Loogle and LeanSearch."), "refused", "on resume")
    ] = False
    leanexplore_url: Annotated[str | None, _ENDPOINT] = None
    loogle_url: Annotated[str | None, _ENDPOINT] = None
    leansearch_url: Annotated[str | None, _ENDPOINT] = None
    web_search: Annotated[
        bool, Rule(Flag(None, "Let the model search the web, through Tavily."), "refused", "new conversation")
    ] = False
    tavily_url: Annotated[str, Rule(project="refused", batch="circumstance")] = "https://api.tavily.com/search"

    sandbox: Annotated[
        Literal["auto", "bubblewrap", "landlock", "none"],
        Rule(
            Flag(None, "Run the model's Lean code with all your rights.", "--no-sandbox", sets="none"),
            project="refused",
            changes="on resume",
            batch="circumstance",
        ),
    ] = "auto"
    allow_read: Annotated[
        tuple[Path, ...],
        Rule(project="refused", changes="on resume", batch="circumstance", parse=_list, is_path=_always),
    ] = ()
    follow: Annotated[
        bool,
        Rule(
            Flag(None, "Do not take in what you save while the run goes on.", "--no-follow", sets=False),
            changes="on resume",
            batch="incidental",
        ),
    ] = True
    runs_dir: Annotated[
        Path | None,
        Rule(
            Flag("DIR", "Where runs are kept. [default: .coprover in the project]"),
            changes="on resume",
            batch="incidental",
            is_path=_always,
        ),
    ] = None
    sealed_file: Annotated[Path | None, Rule(changes="never", batch="incidental")] = None
    """Set by a batch: the file that the challenge stands in for. Of its project, Lean sees only what it imports."""

    keymap: Annotated[
        str,
        Rule(Flag("NAME|FILE", "default, vim, emacs, or a TOML file."), batch="incidental", is_path=_is_keymap_file),
    ] = "default"
    abbreviations: Annotated[Path | None, Rule(batch="incidental", is_path=_always)] = None
    theme: Annotated[str | None, Rule(batch="incidental")] = None


RULES: dict[str, Rule] = {name: annotation.__metadata__[-1] for name, annotation in Declared.__annotations__.items()}


def flag_of(name: str) -> str:
    """How a setting is spelled on the command line. Empty if it has no flag."""
    flag = RULES[name].flag
    return flag.name or f"--{name.replace('_', '-')}" if flag else ""


def named(**rule: object) -> list[str]:
    """The settings whose rule has these values."""
    return [name for name, own in RULES.items() if all(getattr(own, key) == value for key, value in rule.items())]
