"""A terminal co-prover for Lean 4."""

from importlib import import_module
from typing import TYPE_CHECKING

from coprover.lean.errors import BadInput, CoproverError, EnvironmentFault

if TYPE_CHECKING:
    from coprover.agent.api import prove, verify
    from coprover.agent.loops.definition import loop
    from coprover.agent.loops.h1 import h1
    from coprover.agent.loops.moves import Moves
    from coprover.agent.tools.definition import ToolError, tool
    from coprover.agent.workspace.workbench import Workbench

__all__ = [
    "BadInput",
    "CoproverError",
    "EnvironmentFault",
    "Moves",
    "ToolError",
    "Workbench",
    "h1",
    "loop",
    "prove",
    "tool",
    "verify",
]
_HOMES = {
    **dict.fromkeys(["prove", "verify"], "api"),
    **dict.fromkeys(["tool", "ToolError"], "tools.definition"),
    "Workbench": "workspace.workbench",
    "loop": "loops.definition",
    "Moves": "loops.moves",
    "h1": "loops.h1",
}


def __getattr__(name: str) -> object:
    # The command line imports this package too, and must not wait for the engine's modules.
    if name not in _HOMES:
        raise AttributeError(f"module 'coprover' has no attribute {name!r}")
    return getattr(import_module(f"coprover.agent.{_HOMES[name]}"), name)
