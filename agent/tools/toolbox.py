"""The tools that there are, built in and from plug-ins: which of them a run offers, and calling one."""

import asyncio
import traceback
from collections.abc import Collection, Iterable

from coprover.agent.journal import events
from coprover.agent.journal.state import RunState
from coprover.agent.models.conversation import Fault, ToolCall, ToolResult, ToolSpec
from coprover.agent.plugins.loading import Plugin, defined_in, describe
from coprover.agent.settings.settings import Settings, nearest
from coprover.agent.tools import editing, files, goals, project, proposal, scratch, search, server, submission, web
from coprover.agent.tools.definition import Tool, ToolError
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.errors import BadInput
from coprover.lean.process.process import LeanFailure

BUILT_IN = {
    found.name: found
    for module in (files, editing, submission, search, project, scratch, goals, server, web, proposal)
    for found in defined_in(module, Tool)
}
PLUGIN_SECONDS = 600
_BY_OTHER_SETTINGS = ("web", "refine")
"""The groups that `--tools` does not choose among."""


class Toolbox:
    def __init__(self, plugins: Iterable[Plugin] = ()) -> None:
        self.tools = dict(BUILT_IN)
        self.plugins: list[events.LoadedPlugin] = []
        self._always = {name for name, found in BUILT_IN.items() if found.group == "file"}
        for plugin in plugins:
            own = {found.name: found for found in defined_in(plugin.module, Tool) if found not in self.tools.values()}
            for name in own.keys() & self.tools.keys():
                raise BadInput(f"The plug-in {plugin.name} defines `{name}`, which is a tool already. Rename it.")
            specs = tuple(_checked_spec(plugin, found) for found in own.values())
            self.plugins.append(events.LoadedPlugin(name=plugin.name, sha256=plugin.sha256, tools=specs))
            self.tools |= own
            # Whoever names a file wants its tools. An installed package's are among `all`.
            self._always.update(() if plugin.is_installed else own)

    def groups(self) -> dict[str, list[str]]:
        """What each word of `--tools` stands for."""
        found: dict[str, list[str]] = {}
        for name, each in self.tools.items():
            for word in () if each.group in _BY_OTHER_SETTINGS else filter(None, ("all", each.group, name)):
                found.setdefault(word, []).append(name)
        return found

    def chosen(self, words: Collection[str]) -> tuple[str, ...]:
        """The names of the tools that these words of `--tools` turn on."""
        groups = self.groups()
        for unknown in sorted(set(words) - groups.keys()):
            raise BadInput(f"In `tools`, `{unknown}` is not a tool or a group of tools. {nearest(unknown, groups)}")
        names = self._always.union(*(groups[word] for word in words))
        return tuple(name for name in self.tools if name in names)

    def offered(self, settings: Settings) -> tuple[str, ...]:
        """What the model can call. A tool of a package that has since been removed is left out."""
        names = self.chosen(self.groups().keys() & set(settings.tools))
        names = tuple(name for name in names if self.tools[name].assist in (None, *settings.assist))
        if settings.web_search:
            names += (web.web_search.name,)
        if settings.strategy == "refine":
            searches = (name for name in names if name not in BUILT_IN or BUILT_IN[name].group in ("search", "web"))
            return (*searches, proposal.propose_proof.name)
        return names

    def writes(self, call: ToolCall) -> bool:
        return call.name in self.tools and self.tools[call.name].writes

    def specs(self, settings: Settings) -> tuple[ToolSpec, ...]:
        return tuple(self.tools[name].spec_with(settings.assist) for name in self.offered(settings))

    async def call(self, bench: Workbench, call: ToolCall, enabled: Collection[str]) -> ToolResult:
        """The call's result. One that goes wrong has a result like any other."""
        bench.call_id, bench.closers = call.id, ()
        fault: Fault | None = None
        try:
            if call.defect:
                raise ToolError(call.defect, "bad call")
            if call.name not in enabled:
                raise ToolError(f"There is no tool `{call.name}`. {nearest(call.name, enabled)}", "bad call")
            answer = self.tools[call.name].answer
            text = await (answer(bench, call.arguments) if call.name in BUILT_IN else self._call_plugin(bench, call))
        except ToolError as error:
            text, fault = str(error), error.fault
        except (BadInput, LeanFailure) as error:
            text, fault = str(error), "lean" if isinstance(error, LeanFailure) else "other"
        return ToolResult(
            call_id=call.id, name=call.name, text=text, failed=fault is not None, fault=fault, closers=bench.closers
        )

    async def _call_plugin(self, bench: Workbench, call: ToolCall) -> str:
        try:
            async with asyncio.timeout(PLUGIN_SECONDS) as limit:
                return await self.tools[call.name].answer(bench, call.arguments)
        except ToolError:
            raise
        except (Exception, SystemExit) as error:  # noqa: BLE001 (a plug-in's fault must not end a run)
            traceback.print_exc()
            cause = f"It took more than {PLUGIN_SECONDS} s" if limit.expired() else describe(error)
            failure = f"The tool `{call.name}` failed. {cause[:2000].encode(errors='replace').decode()}"
            bench.run.record(events.Flagged(text=failure))
            raise ToolError(failure, "plug-in") from None


def specs_in(state: RunState) -> list[ToolSpec]:
    """Every tool that the run's engine has, for a viewer, which runs no plug-in."""
    plugins = state.steering.engine.plugins if state.steering.engine else ()
    return [*(found.spec for found in BUILT_IN.values()), *(spec for plugin in plugins for spec in plugin.tools)]


def _checked_spec(plugin: Plugin, found: Tool) -> ToolSpec:
    try:
        return found.spec
    except Exception as error:  # noqa: BLE001 (pydantic has many ways to refuse a type)
        raise BadInput(f"The tool `{found.name}` of the plug-in {plugin.name} cannot be described: {error}") from None
