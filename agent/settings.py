"""Every setting, with its default. A run's settings are journalled, so none of them is a secret."""

import difflib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from coprover.agent.models.base import Effort, ModelChoice, Price
from coprover.lean.errors import BadInput
from coprover.lean.files import flaw
from coprover.lean.record import Record
from coprover.lean.search.records import TOOLCHAIN_MODULES
from coprover.lean.validator.records import Task

# The file tools are always on. `tools` chooses among the others.
TOOL_GROUPS = {
    "file": (
        "view_working_file",
        "view_original_file",
        "edit_working_file",
        "undo_edit_working_file",
        "submit_working_file",
    ),
    "search": ("lean_leanexplore", "lean_loogle", "grep_mathlib"),
    "scratch": ("lean_repl_run_scratch_code",),
    "server": (
        "lean_goal",
        "lean_term_goal",
        "lean_diagnostic_messages",
        "lean_hover_info",
        "lean_declaration_file",
        "lean_references",
        "lean_file_outline",
    ),
}
ALL_TOOLS = tuple(name for group in TOOL_GROUPS.values() for name in group)
PROPOSE = "propose_proof"
WEB_KEY = "TAVILY_API_KEY"
MODEL_DETAILS = ("price", "context_tokens", "max_output_tokens")
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def nearest(word: str, choices: Iterable[str]) -> str:
    """The end of an error message about `word`."""
    known = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold(), known, n=1, cutoff=0.5)
    return f"Did you mean `{known[close[0]]}`?" if close else f"The choices are: {', '.join(known.values())}."


def _split(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _duration(value: object) -> object:
    if not isinstance(value, str):
        return value
    if found := re.fullmatch(r"(\d+(?:\.\d+)?) *([smhd]?)", value.strip()):
        return float(found[1]) * _SECONDS_IN[found[2]]
    raise ValueError("give seconds, or a number with s, m, h or d, such as 90m")


def _price(value: object) -> object:
    rates = _split(value)
    if not isinstance(rates, list):
        return value
    if not 2 <= len(rates) <= len(Price.model_fields):
        raise ValueError("give IN,OUT[,CACHE_READ[,CACHE_WRITE[,CACHE_WRITE_LONG]]] in dollars a million tokens")
    return dict(zip(Price.model_fields, rates, strict=False))


Names = Annotated[tuple[str, ...], BeforeValidator(_split)]
Seconds = Annotated[float, BeforeValidator(_duration), Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
Rates = Annotated[Price, BeforeValidator(_price)]


class Settings(Record):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    model: str = "tactics"
    base_url: str | None = None
    effort: Effort | None = None
    price: Rates | None = None
    cache_lifetime: Literal["5m", "1h"] = "1h"
    max_output_tokens: Count | None = None
    context_tokens: Count | None = None
    stall_seconds: Seconds | None = None

    reflection: Literal["transcript", "final", "off"] = "transcript"
    reflection_model: str | None = None
    reflection_effort: Effort | None = None
    reflection_price: Rates | None = None
    reflection_prompt: str | None = None

    strategy: Literal["h1", "refine"] = "h1"
    prompt: str = "detailed"
    tools: Names = ALL_TOOLS

    memory: Literal["none", "history", "notes"] = "notes"
    history: Count = 5
    reviewer: bool = True

    budget: Annotated[float, Field(ge=0)] = 20
    turns: Count = 50
    iterations: Count | None = None
    time_limit: Seconds | None = None
    check_timeout: Seconds = 1200
    scratch_timeout: Seconds | None = None
    memory_limit_mb: Count | None = None

    allow_disproof: bool = False
    assume: Names = ()
    strict: bool = False

    index_modules: Names = TOOLCHAIN_MODULES
    online_search: bool = False
    leanexplore_url: str | None = None
    loogle_url: str | None = None
    leansearch_url: str | None = None
    web_search: bool = False
    tavily_url: str = "https://api.tavily.com/search"
    sandbox: Literal["auto", "bubblewrap", "landlock", "none"] = "auto"
    allow_read: Annotated[tuple[Path, ...], BeforeValidator(_split)] = ()
    runs_dir: Path | None = None
    sealed_file: Path | None = None
    """Set by a batch: the file that the challenge stands in for. Of its project, Lean sees only what it imports."""

    keymap: str = "default"
    abbreviations: Path | None = None
    theme: str | None = None

    @field_validator("tools")
    @classmethod
    def _expand_groups(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        groups = {**TOOL_GROUPS, "all": ALL_TOOLS}
        chosen = {*TOOL_GROUPS["file"], *(tool for name in names for tool in groups.get(name, (name,)))}
        for unknown in sorted(chosen.difference(ALL_TOOLS)):
            raise ValueError(
                f"`{unknown}` is not a tool or a group of tools. {nearest(unknown, [*groups, *ALL_TOOLS])}"
            )
        return tuple(name for name in ALL_TOOLS if name in chosen)

    @property
    def offered_tools(self) -> tuple[str, ...]:
        web = ("web_search",) if self.web_search else ()
        if self.strategy == "refine":
            return (*(name for name in self.tools if name in TOOL_GROUPS["search"]), *web, PROPOSE)
        return (*self.tools, *web)

    def changed(self, changes: dict[str, Any], origin: str = "") -> Self:
        """Raises `BadInput`, which begins with `origin`."""
        for name in changes.keys() - type(self).model_fields.keys():
            raise BadInput(f"{origin}`{name}` is not a setting. {nearest(name, type(self).model_fields)}")
        _refuse_flaws(changes, origin)
        for name, value in changes.items():
            if isinstance(value, bool) and type(self).model_fields[name].annotation is not bool:
                raise BadInput(f"{origin}`{name}` cannot be {str(value).lower()}: it is not a switch.")
        if "sealed_file" in changes and str(changes["sealed_file"]) != str(self.sealed_file):
            raise BadInput(f"{origin}`sealed_file` is set only by `coprover batch`.")
        try:
            changed = self.model_validate(self.model_dump() | dict.fromkeys(self._outdated_by(changes)) | changes)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            problem = error["msg"].removeprefix("Value error, ").replace("Input should be", "it should be")
            if error["type"] == "literal_error":
                problem = "there is no such choice. " + nearest(str(error["input"]), re.findall("'([^']+)'", problem))
            raise BadInput(f"{origin}`{error['loc'][0]}` cannot be {error['input']!r}: {problem}") from None
        # A variable gives a number as text.
        _refuse_flaws(changed.model_dump(include=set(changes)), origin)
        return changed

    def _outdated_by(self, changes: dict[str, Any]) -> list[str]:
        """One model's price is not another's, and one provider's endpoint must never get another's key."""
        before = self.model_dump(include={"model", "reflection_model", "base_url"})
        after = before | changes
        outdated: list[str] = []
        if after["model"] != self.model:
            outdated += MODEL_DETAILS
            if self.model != "tactics" and provider_of(after["model"]) != provider_of(self.model):
                outdated.append("base_url")
                after["base_url"] = changes.get("base_url")
        else:
            after["base_url"] = self.base_url
        return [*outdated, "reflection_price"] if _who_reflects(after) != _who_reflects(before) else outdated

    def prover(self) -> ModelChoice:
        return ModelChoice(name=self.model, **self.model_dump(include=set(ModelChoice.model_fields)))

    def reflector(self) -> ModelChoice:
        own = {"model": self.reflection_model, "effort": self.reflection_effort, "price": self.reflection_price}
        return self.changed({name: value for name, value in own.items() if value is not None}).prover()

    def task(self, select: tuple[str, ...]) -> Task:
        return Task(select=select, assume=self.assume, allow_disproof=self.allow_disproof, strict=self.strict)


def provider_of(model: object) -> str:
    return str(model).partition(":")[0]


def _who_reflects(values: dict[str, Any]) -> tuple[object, object]:
    """The model that reflects, and its endpoint."""
    model = values["reflection_model"] or values["model"]
    return model, values["base_url"] if provider_of(model) == provider_of(values["model"]) else None


def _refuse_flaws(values: dict[str, Any], origin: str) -> None:
    for name, value in values.items():
        if problem := flaw(value):
            raise BadInput(f"{origin}`{name}` {problem}.")
