"""The names of keys: a character, or a named key, after any of `alt+`, `ctrl+` and `shift+`."""

import string

from coprover.agent.settings.settings import nearest

MODIFIERS = ("alt", "ctrl", "shift")
_MOVING = ("up", "down", "left", "right", "home", "end", "pageup", "pagedown", "insert", "delete")
_FUNCTION = tuple(f"f{number}" for number in range(1, 13))
_PLAIN = ("enter", "escape", "tab", "backspace", "space")
NAMED = (*_PLAIN, *_MOVING, *_FUNCTION)
_SAME_BYTE = {"ctrl+m": "enter", "ctrl+i": "tab", "ctrl+h": "backspace", "ctrl+[": "escape"}
_SHOWN = {"up": "↑", "down": "↓", "left": "←", "right": "→", "escape": "esc", "pageup": "pgup", "pagedown": "pgdn"}


def is_typed(key: str) -> bool:
    """Whether the key writes a character while a text has the keyboard."""
    return len(key) == 1 or key == "space"


def key_problem(key: str) -> str | None:
    if len(key) == 1:
        return None if key.isprintable() and key != " " else f"{key!r} is not a key. Write its name, such as `space`."
    if "-" in key and key.lower().partition("-")[0] in MODIFIERS:
        return f"Write `{key}` as `{key.lower().replace('-', '+')}`."
    *modifiers, base = key.split("+")
    for modifier in modifiers:
        if modifier not in MODIFIERS:
            return f"`{modifier}` in `{key}` is not a modifier. {nearest(modifier, MODIFIERS)}"
    if len(base) != 1 and base not in NAMED:
        return f"`{key}` is not a key. {nearest(base, NAMED)}"
    if modifiers != sorted(set(modifiers)):
        return f"Write `{key}` as `{'+'.join([*sorted(set(modifiers)), base])}`."
    if key in _SAME_BYTE:
        return f"Terminals send `{key}` as `{_SAME_BYTE[key]}`. Choose another key."
    if len(base) == 1 and (base.isupper() or modifiers == ["shift"]):
        return f"`{key}` never arrives. Write a capital letter alone, and a small one after `ctrl+` or `alt+`."
    with_letter = base in string.ascii_lowercase and modifiers in (["ctrl"], ["alt"])
    if modifiers and not (with_letter or base in (*_MOVING, *_FUNCTION) or key == "shift+tab"):
        return f"`{key}` does not get through tmux and many terminals. Choose another key."
    return None


def shown(key: str) -> str:
    """The key as the footer writes it."""
    if len(key) == 1:
        return key
    *modifiers, base = key.split("+")
    return "".join("^" if name == "ctrl" else f"{name}+" for name in modifiers) + _SHOWN.get(base, base)
