"""Building the modules that depend on a file as it would be, in the sandbox and in a folder of ours."""

import asyncio
import json
import os
import shutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from coprover.lean.errors import EnvironmentFault
from coprover.lean.process.process import Lean, LeanFailure
from coprover.lean.project.modules import Module, module_path, modules_under
from coprover.lean.project.project import Project, module_setups
from coprover.lean.sandbox.janitor import Janitor
from coprover.lean.text.header import parse_header

PRODUCTS = (".olean", ".olean.server", ".olean.private", ".ir")
KEPT_CHARACTERS = 2000


@dataclass(frozen=True)
class Breakage:
    module: str
    errors: str


async def first_breakage(
    lean: Lean, old: str, new: str, seconds: float, progress: Callable[[str], None]
) -> Breakage | None:
    """A module that builds with the `old` text of the file, and not with the `new`. `seconds` limits each module."""
    modules, graph = await asyncio.to_thread(_to_build, lean.project, new)
    if not graph:
        return None
    setups = await asyncio.to_thread(module_setups, lean.project, [m.source for m in modules.values() if m.source])

    async def failures(text: str, wanted: Mapping[str, set[str]], label: str) -> dict[str, str]:
        return await _failures(lean, modules, setups, text, seconds, wanted, lambda step: progress(f"{label} {step}"))

    failed = await failures(new, graph, "Building with the change:")
    if not failed:
        return None
    below = [*failed]
    for name in below:
        below += graph[name].difference(below)
    before = await failures(old, {name: graph[name] for name in below}, "Building without it:")
    unbuildable = [*before]
    for name in TopologicalSorter(graph).static_order():
        if not graph[name].isdisjoint(unbuildable):
            unbuildable.append(name)
    return next((Breakage(name, errors) for name, errors in failed.items() if name not in unbuildable), None)


async def first_error_in(lean: Lean, names: Collection[str], seconds: float) -> Breakage | None:
    """The first of these modules of the project that does not compile as it is saved now."""
    modules = {name: module for name in names if (module := lean.project.find(name)) and module.source}
    graph = {name: modules.keys() & set(module.imports()) for name, module in modules.items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as cycle:
        return Breakage(cycle.args[1][0], "Its imports form a cycle.")
    setups = await asyncio.to_thread(module_setups, lean.project, [m.source for m in modules.values() if m.source])
    failed = await _failures(lean, modules, setups, "", seconds, graph, lambda _: None)
    return next((Breakage(name, errors) for name, errors in failed.items()), None)


async def _failures(
    lean: Lean,
    modules: Mapping[str, Module],
    setups: Mapping[Path, dict[str, Any]],
    text: str,
    seconds: float,
    graph: Mapping[str, set[str]],
    progress: Callable[[str], None],
) -> dict[str, str]:
    janitor = Janitor()
    try:
        return await _Build(lean, janitor.folder, modules, setups, text, seconds).run(graph, progress)
    finally:
        await asyncio.to_thread(janitor.clean_up)


def _to_build(project: Project, text: str) -> tuple[dict[str, Module], dict[str, set[str]]]:
    """The file's dependants, itself, and what those import that is not up to date. Empty if it has no dependant."""
    own = project.own
    if own is None:
        return {}, {}
    names = dict.fromkeys(name for folder in own.source_folders for name in modules_under(folder, ".lean"))
    found = (Module(name, own, own.source(name), module_path(own.library, name, ".olean")) for name in names)
    modules = {module.name: module for module in found if module.source}
    imports = {name: modules.keys() & set(module.imports()) for name, module in modules.items()}
    imports[project.module] = modules.keys() & set(parse_header(text).imports)
    try:
        order = list(TopologicalSorter(imports).static_order())
    except CycleError as cycle:
        raise EnvironmentFault(f"The project's imports form a cycle: {' → '.join(cycle.args[1])}.") from None
    affected, stale = {project.module}, set[str]()
    for name in order:
        if not affected.isdisjoint(imports[name]):
            affected.add(name)
        elif name in modules and (not stale.isdisjoint(imports[name]) or _is_stale(modules[name])):
            stale.add(name)
    if len(affected) == 1:
        return {}, {}
    # Lake has just vouched for the file's own imports, whatever their times say.
    vouched = [*modules.keys() & set(project.imports)]
    for name in vouched:
        vouched += imports[name].difference(vouched)
    wanted = [*affected]
    for name in wanted:
        wanted += (imports[name] & stale).difference(wanted, vouched)
    return {name: modules[name] for name in wanted}, {name: imports[name].intersection(wanted) for name in wanted}


def _is_stale(module: Module) -> bool:
    assert module.source
    return not module.built or module.source.stat().st_mtime_ns > module.olean.stat().st_mtime_ns


@dataclass(frozen=True)
class _Build:
    lean: Lean
    library: Path
    """It stands in for the project's own, with links to all that is not built anew."""
    modules: Mapping[str, Module]
    setups: Mapping[Path, dict[str, Any]]
    text: str
    seconds: float

    async def run(self, graph: Mapping[str, set[str]], progress: Callable[[str], None]) -> dict[str, str]:
        """The errors of each module that fails. Those that import one are not tried."""
        await asyncio.to_thread(self._link)
        cores, failed, tasks = asyncio.Semaphore(os.cpu_count() or 1), dict[str, str](), dict[str, asyncio.Task[bool]]()
        begun = 0

        async def build(name: str) -> bool:
            nonlocal begun
            if not all([await tasks[other] for other in graph[name]]):
                return False
            async with cores:
                begun += 1
                progress(f"[{begun}/{len(graph)}] {name}")
                if errors := await self._compile(self.modules[name]):
                    failed[name] = errors
            return not errors

        try:
            tasks.update((name, asyncio.create_task(build(name))) for name in graph)
            await asyncio.gather(*tasks.values())
        finally:
            for task in tasks.values():
                task.cancel()
            await asyncio.gather(*tasks.values(), return_exceptions=True)
        return failed

    def _link(self) -> None:
        assert self.lean.project.own
        if (library := self.lean.project.own.library).exists():
            shutil.copytree(library, self.library, copy_function=os.symlink, dirs_exist_ok=True)

    async def _compile(self, module: Module) -> str:
        """Its errors, or nothing."""
        assert module.source
        project, is_changed = self.lean.project, module.name == self.lean.project.module
        files = {"setup.json": json.dumps(self.setups[module.source])} | (
            {"Changed.lean": self.text} if is_changed else {}
        )
        search_path = os.pathsep.join([str(self.library), project.environment.get("LEAN_PATH", "")])
        process = await self.lean.spawn(
            *("Changed.lean" if is_changed else str(module.source), "--setup", "setup.json", "-o", "Out.olean"),
            files=files,
            readable=[
                self.library,
                module.source,
                *replace(project, setup=self.setups[module.source]).native_libraries,
            ],
            environment={"LEAN_PATH": search_path},
        )
        async with process:
            process.stdin.close()
            try:
                async with asyncio.timeout(self.seconds):
                    printed = b"".join(await asyncio.gather(process.stdout.read(), process.stderr.read()))
                    status = await process.wait()
            except (TimeoutError, LeanFailure) as failure:
                return str(failure) or f"It took more than {self.seconds:g} s."
            for suffix in PRODUCTS:
                made, kept = process.folder / f"Out{suffix}", module_path(self.library, module.name, suffix)
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.unlink(missing_ok=True)
                # A link would be followed outside the sandbox.
                if made.is_file() and not made.is_symlink():
                    shutil.move(made, kept)
        said = printed.decode(errors="replace")
        first_error = said.rfind("\n", 0, max(said.find(" error"), 0)) + 1
        return (said[first_error:][:KEPT_CHARACTERS].strip() or f"Lean ended with status {status}.") if status else ""
