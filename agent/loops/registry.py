"""The loops and tools that a run can have, built in and from its plug-ins."""

from dataclasses import dataclass
from typing import Self

from coprover.agent.loops import h1, polish, refine
from coprover.agent.loops.definition import Loop
from coprover.agent.plugins.loading import defined_in, load_plugins
from coprover.agent.prompts.system import roles_of, system_prompt
from coprover.agent.settings.settings import Settings, nearest
from coprover.agent.tools.toolbox import Toolbox
from coprover.lean.errors import BadInput

BUILT_IN_LOOPS = {
    found.function.__name__: found for module in (h1, refine, polish) for found in defined_in(module, Loop)
}


@dataclass(frozen=True)
class Registry:
    toolbox: Toolbox
    loops: dict[str, Loop]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        plugins, loops = load_plugins(settings.plugins), dict(BUILT_IN_LOOPS)
        for plugin in plugins:
            for found in defined_in(plugin.module, Loop):
                if loops.setdefault(name := found.function.__name__, found) != found:
                    raise BadInput(f"The plug-in {plugin.name} defines `{name}`, which is a loop already. Rename it.")
        return cls(Toolbox(plugins), loops)

    def pinned(self, settings: Settings, earlier: Settings | None = None) -> Settings:
        """The settings with each tool by its name, so that no later release or plug-in changes what they mean.

        Raises `BadInput` for an unknown tool or loop, or a prompt that fails. `earlier` are those that they replace.
        """
        if settings.strategy not in self.loops:
            raise BadInput(f"`strategy` cannot be {settings.strategy!r}. {nearest(settings.strategy, self.loops)}")
        if earlier is None or settings.tools != earlier.tools:
            settings = settings.model_copy(update={"tools": self.toolbox.chosen(settings.tools)})
        for role in roles_of(settings):
            system_prompt(settings, role, None, self.toolbox.offered(settings))
        return settings


def pinned(settings: Settings, earlier: Settings | None = None) -> Settings:
    return Registry.of(settings).pinned(settings, earlier)
