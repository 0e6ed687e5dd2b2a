"""Colours. Text names a style by its meaning, and the theme decides how that looks."""

from rich.style import Style
from rich.theme import Theme as RichTheme
from textual.color import Color
from textual.theme import BUILTIN_THEMES, Theme

from coprover.agent.settings.settings import nearest
from coprover.lean.errors import BadInput

# The grounds are nearly grey, so that a terminal with 256 colours, as most are over SSH, rounds them to grey.
DARK = Theme(
    name="dark",
    primary="#7aa7f5",
    secondary="#6fd0d6",
    accent="#c49df2",
    warning="#e8bb6a",
    error="#f27d88",
    success="#8fd18a",
    foreground="#d5dae5",
    background="#16181c",
    surface="#1e2026",
    panel="#2a2d35",
)
LIGHT = Theme(
    name="light",
    primary="#1f5bc4",
    secondary="#08707a",
    accent="#7d3cbd",
    warning="#955c00",
    error="#c22536",
    success="#1d7430",
    foreground="#23272f",
    background="#fbfbf9",
    surface="#f4f4f1",
    panel="#e4e6ea",
    dark=False,
)
THEMES = {"dark": DARK, "light": LIGHT, **BUILTIN_THEMES}


def find_theme(name: str | None) -> Theme:
    if name is not None and name not in THEMES:
        raise BadInput(f"`{name}` is not a theme. {nearest(name, THEMES)}")
    return THEMES[name or "dark"]


def text_styles(theme: Theme) -> RichTheme:
    colors = {name: Color.parse(value) for name, value in theme.to_color_system().generate().items() if name in _USED}
    paper, ink = colors["background"], colors["foreground"]

    def pen(name: str, bold: bool | None = None) -> Style:
        return Style(color=colors[name].rich_color, bold=bold)

    def wash(color: Color, strength: float, otherwise: Style) -> Style:
        """A tinted background, or `otherwise` with the terminal's own sixteen colours, which cannot be mixed."""
        return otherwise if theme.ansi else Style(bgcolor=paper.blend(color, strength).rich_color)

    muted = Style(dim=True) if theme.ansi else Style(color=ink.blend(paper, 0.38).rich_color)
    tones = {"good": "success", "bad": "error", "open": "warning", "agent": "primary", "person": "accent"}
    styles = {tone: pen(name) for tone, name in tones.items()}
    styles |= {f"{tone}.strong": pen(name, bold=True) for tone, name in tones.items()}
    styles |= {f"{tone}.badge": pen(name, bold=True) + Style(reverse=True) for tone, name in tones.items()}
    styles |= {
        "muted": muted,
        "muted.strong": muted + Style(bold=True),
        "muted.badge": muted + Style(bold=True, reverse=True),
        "aside": muted + Style(italic=True),
        "strong": Style(bold=True),
        "heading": pen("primary", bold=True),
        "key": pen("warning", bold=True),
        "keyword": pen("accent"),
        "tactic": pen("primary"),
        "literal": pen("success"),
        "symbol": pen("secondary"),
        "sorry": pen("warning", bold=True) + wash(colors["warning"], 0.16, Style(underline=True)),
        "flawed": wash(colors["error"], 0.14, Style()) + Style(underline=True),
        "added": wash(colors["success"], 0.15, pen("success")),
        "removed": wash(colors["error"], 0.15, pen("error")),
        "gone": muted + Style(strike=True),
        "selected": wash(colors["primary"], 0.25, Style(reverse=True)),
        "selected.elsewhere": wash(ink, 0.08, Style(underline=True)),
    }
    return RichTheme(styles)


_USED = ("background", "foreground", "primary", "secondary", "accent", "success", "warning", "error")
