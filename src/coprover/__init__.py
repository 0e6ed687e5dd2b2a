"""A terminal co-prover for Lean 4."""

from typing import TYPE_CHECKING

from coprover.lean.errors import BadInput, CoproverError, EnvironmentFault

if TYPE_CHECKING:
    from coprover.agent.api import prove, verify

__all__ = ["BadInput", "CoproverError", "EnvironmentFault", "prove", "verify"]


def __getattr__(name: str) -> object:
    # The command line imports this package too, and must not wait for the engine's modules.
    if name not in __all__:
        raise AttributeError(f"module 'coprover' has no attribute {name!r}")
    from coprover.agent import api

    return getattr(api, name)
