"""Lean's and the model's text, made harmless to a terminal."""

# Controls could drive the terminal; separators and direction overrides could disguise what a line says.
_PICTURES = {code: chr(0x2400 + code) for code in range(32) if chr(code) not in "\n\t"} | {0x7F: "␡"}
_UNPRINTABLE = (*range(0x80, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A), *range(0xD800, 0xE000))
_VISIBLE = _PICTURES | dict.fromkeys(_UNPRINTABLE, "\ufffd")
_ON_ONE_LINE = _VISIBLE | {ord("\n"): " ", ord("\t"): " "}


def visible(text: str, one_line: bool = False) -> str:
    """One character for each, so that columns stay where they are."""
    return text if text.isprintable() else text.translate(_ON_ONE_LINE if one_line else _VISIBLE)
