"""Lean and its library, as the settings ask for them."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from coprover.agent.run.folder import runs_folder
from coprover.agent.settings.settings import Settings
from coprover.lean.process.process import Lean, open_lean
from coprover.lean.project.project import Project, open_project
from coprover.lean.project.sealing import sealed

if TYPE_CHECKING:
    from coprover.lean.search.library import Library


async def open_sandboxed(file: Path, settings: Settings, progress: Callable[[str], None] = lambda _: None) -> Lean:
    project = await asyncio.to_thread(open_project, settings.sealed_file or file, progress)
    if settings.sealed_file:
        project = await asyncio.to_thread(sealed, project, runs_folder(file, settings.runs_dir) / ".imports")
    return await confine(project, settings)


async def confine(project: Project, settings: Settings) -> Lean:
    memory_limit = settings.memory_limit_mb and settings.memory_limit_mb << 20
    return await open_lean(project, settings.sandbox, settings.allow_read, memory_limit)


def open_library(lean: Lean, settings: Settings) -> "Library":
    from coprover.lean.search.library import Library
    from coprover.lean.search.records import OnlineSearch

    urls = {service: getattr(settings, f"{service}_url") for service in OnlineSearch.model_fields}
    # Whoever hosts a service of their own does not expect queries to reach the public ones too.
    online = OnlineSearch(**urls) if any(urls.values()) else OnlineSearch()
    return Library(lean, online if settings.online_search else None, toolchain_modules=settings.index_modules)
