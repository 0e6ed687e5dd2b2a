"""A box for each property of a JSON schema. A list has boxes for each item, and for one more."""

import json
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from textual.containers import VerticalScroll
from textual.widget import Widget

from coprover.keymaps.actions import Mode
from coprover.tui.render.text import line
from coprover.tui.widgets.lines import Bar
from coprover.tui.widgets.text_box import TextBox

Schema = dict[str, Any]

EMPTY = '""'
"""Stands for an empty text, since a box with nothing in it is left out."""
_ONE_LINE = ("at", "path", "pattern", "query", "symbol")
_PROMPTS = {"string": "text", "integer": "a whole number", "number": "a number", "boolean": "yes or no"}
_ANSWERS = {"y": "true", "yes": "true", "n": "false", "no": "false"}


@dataclass
class _Entry:
    """A value on the form: a box, or the entries of an object or a list."""

    schema: Schema
    box: TextBox | None = None
    parts: dict[str, "_Entry"] = field(default_factory=dict)

    @property
    def boxes(self) -> list[TextBox]:
        return [self.box] if self.box else [box for part in self.parts.values() for box in part.boxes]

    @property
    def is_filled(self) -> bool:
        return any(box.text for box in self.boxes)

    @property
    def value(self) -> Any:
        if self.box:
            return _parsed(self.box.value, self.schema)
        if "items" in self.schema:
            return [part.value for part in self.parts.values() if part.is_filled]
        required = self.schema.get("required", ())
        return {name: part.value for name, part in self.parts.items() if part.is_filled or name in required}


class Form(VerticalScroll, can_focus=False):
    def __init__(self, schema: Schema) -> None:
        self._rows: list[Widget] = []
        """The labels and boxes that are yet to be mounted."""
        self._root = self._entry("", "", {"properties": {}} | schema, is_required=True)
        super().__init__(*self._rows)
        self.display = bool(self._rows)

    @property
    def boxes(self) -> list[TextBox]:
        return self._root.boxes

    @property
    def value(self) -> dict[str, Any]:
        return dict(self._root.value)

    def _entry(self, label: str, name: str, schema: Schema, is_required: bool) -> _Entry:
        entry = _Entry(schema)
        if "properties" in schema:
            for key, part in schema["properties"].items():
                needed = is_required and key in schema.get("required", ())
                entry.parts[key] = self._entry(f"{label} {key}".strip(), key, part, needed)
        elif isinstance(schema.get("items"), dict) and _is_flat(schema["items"]):
            self._add_item(entry, label, name)
        else:
            kind = str(schema.get("type"))
            mode = Mode.FIELD if name in _ONE_LINE or (kind in _PROMPTS and kind != "string") else Mode.BOX
            prompt = _PROMPTS.get(kind, "JSON") + ("" if is_required else ", optional")
            # In a regular expression and in JSON, a backslash begins an escape.
            entry.box = TextBox(mode, placeholder=prompt, abbreviates=kind == "string" and name != "pattern")
            title = Bar()
            title.show(line((label, "symbol" if is_required else "muted")))
            self._rows += [title, entry.box]
        return entry

    def _add_item(self, entry: _Entry, label: str, name: str) -> None:
        number = str(len(entry.parts) + 1)
        item = entry.parts[number] = self._entry(f"{label} {number}", name, entry.schema["items"], is_required=False)
        for box in item.boxes:
            box.changed = partial(self._grow, entry, label, name)

    def _grow(self, entry: _Entry, label: str, name: str) -> None:
        if entry.parts[str(len(entry.parts))].is_filled:
            last, self._rows = entry.boxes[-1], []
            self._add_item(entry, label, name)
            self.mount(*self._rows, after=last)


def _is_flat(schema: Schema) -> bool:
    """Whether it is a plain value, or an object of them."""
    return all(str(part.get("type")) in _PROMPTS for part in (schema.get("properties") or {"": schema}).values())


def _parsed(text: str, schema: Schema) -> Any:
    """A text that is not of its type is passed on, for the tool to say what is wrong."""
    if schema.get("type") == "string":
        return "" if text == EMPTY else text
    try:
        return json.loads(_ANSWERS.get(text.strip().lower(), text) if schema.get("type") == "boolean" else text)
    except (ValueError, RecursionError):
        return text
