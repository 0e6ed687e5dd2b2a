"""Loading and checking keymaps. Those that ship go through the same checks as a user's."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from coprover.agent.settings.settings import nearest
from coprover.keymaps.actions import ACTIONS, NEWER_ACTIONS, READING, TYPING, Mode
from coprover.keymaps.keys import is_typed, key_problem
from coprover.lean.errors import BadInput, prefixed
from coprover.lean.text.files import MAX_TABLE_BYTES, parse_table, read_text

SHIPPED = ("default", "vim", "emacs")


@dataclass(frozen=True)
class Keymap:
    keys: dict[str, tuple[str, ...]]
    """By the action's name."""

    def keys_for(self, name: str, mode: Mode) -> list[str]:
        return [key for key in self.keys.get(name, ()) if mode in _modes(name, key)]

    def action_for(self, key: str, mode: Mode) -> str | None:
        return next((name for name, keys in self.keys.items() if key in keys and mode in _modes(name, key)), None)


def load_keymap(choice: str) -> Keymap:
    """The keymap that `choice` names: one of `SHIPPED`, or the path of a TOML file."""
    if choice not in SHIPPED and not choice.lower().endswith(".toml"):
        raise BadInput(f"`{choice}` is neither a keymap nor a .toml file. {nearest(choice, SHIPPED)}")
    path = Path(__file__).with_name(f"{choice}.toml") if choice in SHIPPED else Path(choice)
    with prefixed("The keymap "):
        source = unicodedata.normalize("NFC", read_text(path, MAX_TABLE_BYTES).removeprefix("\ufeff"))
        table = parse_table(path, source, "TOML")

    def refusal(name: str, problem: str) -> BadInput:
        return BadInput(f"{path}, line {_line_of(name, source)}: {problem}")

    base = table.pop("extends", "default")
    if base not in SHIPPED:
        raise refusal("extends", f"`{base}` is not a keymap that ships. {nearest(str(base), SHIPPED)}")
    inherited = {} if choice == "default" else load_keymap(base).keys
    keys = {name: bound for name, bound in inherited.items() if name not in table}
    for name, value in table.items():
        bound = value if isinstance(value, list) else [value]
        for newer in (NEWER_ACTIONS & keys.keys()) - table.keys():
            keys[newer] = tuple(key for key in keys[newer] if key not in bound)
        if problem := _binding_problem(name, bound, keys):
            raise refusal(name, problem)
        keys[name] = tuple(bound)
    return Keymap(keys)


def _binding_problem(name: str, bound: list[object], others: dict[str, tuple[str, ...]]) -> str | None:
    if any(isinstance(key, dict) for key in bound):
        return 'A keymap has no sections. Write one action a line, such as `pause = ["p", "f8"]`.'
    if name not in ACTIONS:
        return f"`{name}` is not an action. {nearest(name, ACTIONS)}"
    for key in bound:
        if not isinstance(key, str):
            return f'A key is written in quotes, such as `{name} = "f4"`.'
        if problem := key_problem(key):
            return problem
        if not _modes(name, key):
            return f"`{name}` is used while typing, where `{key}` is text. Choose a key with ctrl, or an F key."
        for other, taken in others.items():
            if key in taken and _modes(name, key) & _modes(other, key):
                return f"`{key}` is already the key of `{other}`. Give that another key, or none with `{other} = []`."
    return None


def _modes(name: str, key: str) -> Mode:
    return ACTIONS[name].modes & (READING if is_typed(key) else READING | TYPING)


def _line_of(name: str, source: str) -> int:
    found = re.search(rf"""^[ \t\[]*["']?{re.escape(name)}["']?[ \t]*[=.\]]""", source, re.MULTILINE)
    return source.count("\n", 0, found.start() if found else 0) + 1
