"""The system prompts: two sets that ship, or a folder of the user's own."""

from pathlib import Path
from typing import Literal

from coprover.agent.settings import Settings
from coprover.lean.errors import BadInput
from coprover.lean.validator.records import Challenge

SHIPPED = Path(__file__).parent
PROMPT_SETS = ("brief", "detailed")

Role = Literal["prover", "reflection", "reviewer"]


def roles_of(settings: Settings) -> tuple[Role, ...]:
    return ("prover", "reflection", "reviewer") if settings.strategy == "refine" else ("prover", "reflection")


def prompt_file(settings: Settings, role: Role) -> Path:
    """A user's folder need hold only the prompts that it changes."""
    choice = (settings.reflection_prompt if role == "reflection" else None) or settings.prompt
    shipped = SHIPPED / ("refine" if settings.strategy == "refine" else choice if choice in PROMPT_SETS else "detailed")
    folder = shipped if choice in PROMPT_SETS else Path(choice)
    if not any((folder / f"{name}.md").is_file() for name in roles_of(settings)):
        raise BadInput(
            f"{folder} has neither prover.md nor reflection.md. "
            "A prompt is `brief`, `detailed`, or a folder such as `coprover prompts DIR` makes."
        )
    own = folder / f"{role}.md"
    return own if own.is_file() else shipped / own.name


def system_prompt(settings: Settings, role: Role, challenge: Challenge | None) -> str:
    """Read anew each time, so that an edited prompt takes effect in the next iteration."""
    from jinja2 import StrictUndefined, TemplateError
    from jinja2.sandbox import SandboxedEnvironment

    path = prompt_file(settings, role)
    # Lean has uses for `{#` and `{{`, so values are written `{%= name %}`.
    templates = SandboxedEnvironment(
        variable_start_string="{%=",
        variable_end_string="%}",
        comment_start_string="<!--",
        comment_end_string="-->",
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    try:
        return (
            templates.from_string(path.read_text(encoding="utf-8-sig"))
            .render(
                tools=settings.offered_tools,
                turns=settings.turns,
                allow_disproof=settings.allow_disproof,
                has_holes=challenge is not None and any(target.kind == "hole" for target in challenge.targets),
            )
            .strip()
        )
    except (OSError, UnicodeDecodeError, TemplateError) as error:
        line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
        raise BadInput(f"The prompt {path}{line} cannot be used: {error}") from None
