"""Filling in a prompt's template. Run as a program, it fills in one under limits of time and memory."""

import json
import resource
import subprocess
import sys
from contextlib import suppress
from functools import lru_cache

CPU_SECONDS = 3
MEMORY_BYTES = 1 << 30


def render(template: str, **values: object) -> str:
    """A template sees only `values`: it can load no file, and reaches nothing of Python's."""
    from jinja2 import DictLoader, StrictUndefined
    from jinja2.sandbox import SandboxedEnvironment

    # Lean has uses for `{#` and `{{`, so values are written `{%= name %}`.
    templates = SandboxedEnvironment(
        variable_start_string="{%=",
        variable_end_string="%}",
        comment_start_string="<!--",
        comment_end_string="-->",
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
        loader=DictLoader({}),
    )
    return templates.from_string(template).render(values).strip()


@lru_cache(maxsize=32)
def render_apart(template: str, limit: int, **values: object) -> str:
    """`render` in a process of its own, since Jinja's sandbox lets a template compute without end.

    Raises `BadInput`, with words that follow the template's name.
    """
    from coprover.lean.errors import BadInput

    request = json.dumps([template, limit, values]).encode()
    done = subprocess.run([sys.executable, "-P", __file__], input=request, capture_output=True)
    if done.returncode < 0:
        raise BadInput(f" cannot be used: it takes more than {CPU_SECONDS} s to fill in.")
    answer = json.loads(done.stdout) if done.stdout else {"problem": done.stderr.decode(errors="replace")[-500:]}
    if "problem" in answer:
        line = f", line {answer['line']}" if answer.get("line") else ""
        raise BadInput(f"{line} cannot be used: {answer['problem']}")
    return str(answer["text"])


def _answer(template: str, limit: int, values: dict[str, object]) -> dict[str, object]:
    try:
        text = render(template, **values)
        if len(text.encode()) > limit:
            return {"problem": f"filled in, it is larger than the limit of {limit >> 20} MB."}
    except Exception as error:  # noqa: BLE001 (an expression can raise whatever Python's operators do)
        return {"problem": f"{type(error).__name__}: {str(error)[:500]}", "line": getattr(error, "lineno", None)}
    return {"text": text}


if __name__ == "__main__":
    for kind, most in (
        (resource.RLIMIT_CPU, CPU_SECONDS),
        (resource.RLIMIT_AS, MEMORY_BYTES),
        (resource.RLIMIT_CORE, 0),
    ):
        # A lower limit may hold already, and macOS takes none on memory.
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (most, most))
    json.dump(_answer(*json.load(sys.stdin)), sys.stdout)
