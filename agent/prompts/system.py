"""The system prompts: two sets that ship, or a folder of the user's own."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from coprover.agent.prompts.templates import render, render_apart
from coprover.agent.settings.declarations import PROMPT_SETS
from coprover.agent.settings.settings import Settings
from coprover.lean.errors import BadInput, prefixed
from coprover.lean.text.files import read_text
from coprover.lean.validator.records import Challenge

SHIPPED = Path(__file__).parent
MAX_PROMPT_BYTES = 1 << 20

PromptRole = Literal["prover", "reflection", "reviewer"]


def roles_of(settings: Settings) -> tuple[PromptRole, ...]:
    return ("prover", "reflection", "reviewer") if settings.strategy == "refine" else ("prover", "reflection")


def prompt_file(settings: Settings, role: PromptRole) -> Path:
    """A user's folder need hold only the prompts that it changes."""
    choice = (settings.reflection_prompt if role == "reflection" else None) or settings.prompt
    of_h1 = choice if choice in PROMPT_SETS else "detailed"
    shipped = SHIPPED / (settings.strategy if settings.strategy in ("refine", "polish") else of_h1)
    folder = shipped if choice in PROMPT_SETS else Path(choice)
    if not any(os.path.lexists(folder / f"{name}.md") for name in roles_of(settings)):
        raise BadInput(
            f"{folder} has neither prover.md nor reflection.md. "
            "A prompt is `brief`, `detailed`, or a folder such as `coprover prompts DIR` makes."
        )
    own = folder / f"{role}.md"
    return own if os.path.lexists(own) else shipped / own.name


def system_prompt(settings: Settings, role: PromptRole, challenge: Challenge | None, tools: Sequence[str]) -> str:
    """A role's prompt, read anew each time, so that an edited prompt takes effect in the next iteration."""
    path = prompt_file(settings, role)
    values = {
        "tools": tools,
        "assist": settings.assist,
        "turns": settings.turns,
        "allow_disproof": settings.allow_disproof,
        "has_holes": challenge is not None and any(target.kind == "hole" for target in challenge.targets),
    }
    with prefixed("The prompt "):
        template = read_text(path, MAX_PROMPT_BYTES).removeprefix("\ufeff")
    if path.parent.parent == SHIPPED:
        return render(template, **values)
    with prefixed(f"The prompt {path}"):
        return render_apart(template, MAX_PROMPT_BYTES, **values)
