"""Importing plug-ins: the files that the settings name, and the installed packages with a `coprover` entry point."""

import hashlib
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from coprover.lean.errors import BadInput
from coprover.lean.text.files import read_text

MAX_PLUGIN_BYTES = 8 << 20

T = TypeVar("T")


@dataclass(frozen=True)
class Plugin:
    name: str
    sha256: str
    module: ModuleType
    is_installed: bool


def load_plugins(files: Iterable[Path]) -> list[Plugin]:
    """A file is run again only if its text has changed. Raises `BadInput` for one that fails."""
    texts = {file: read_text(file, MAX_PLUGIN_BYTES) for file in files}
    return [*_installed(), *(_from_file(file, text) for file, text in texts.items())]


def defined_in(module: ModuleType, kind: type[T]) -> Iterator[T]:
    """How tools and loops are found, the built-in ones too."""
    return (value for value in vars(module).values() if isinstance(value, kind))


def describe(error: BaseException) -> str:
    """The exception, and the line at which it was raised."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if isinstance(error, SyntaxError) else f" ({Path(last.filename).name}, line {last.lineno})"
    return f"{type(error).__name__}: {error}{place}"


@cache
def _installed() -> tuple[Plugin, ...]:
    plugins = []
    for point in sorted(entry_points(group="coprover"), key=lambda point: point.name):
        module = _run(point.name, partial(import_module, point.module))
        source = Path(module.__file__).read_bytes() if module.__file__ else b""
        plugins.append(Plugin(point.name, hashlib.sha256(source).hexdigest(), module, is_installed=True))
    return tuple(plugins)


@cache
def _from_file(file: Path, text: str) -> Plugin:
    digest = hashlib.sha256(text.encode()).hexdigest()
    # Dataclasses and pydantic look a class's module up by its name.
    module = sys.modules[f"coprover_plugin_{digest[:16]}"] = ModuleType(f"coprover_plugin_{digest[:16]}")
    module.__file__ = str(file)
    _run(str(file), lambda: exec(compile(text.encode(), file, "exec"), vars(module)))
    return Plugin(file.name, digest, module, is_installed=False)


def _run(name: str, load: Callable[[], T]) -> T:
    try:
        # Standard output may be carrying JSON.
        with redirect_stdout(sys.stderr):
            return load()
    except (Exception, SystemExit) as error:  # noqa: BLE001 (it is the person's code, and can raise anything)
        raise BadInput(f"The plug-in {name} cannot be loaded. {describe(error)}") from None
