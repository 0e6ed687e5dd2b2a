"""What a batch can cost, and how many attempts this machine can take."""

import os

import psutil

from coprover.agent.models.catalog import TACTICS
from coprover.agent.models.prices import find_tariff
from coprover.agent.models.providers import find_endpoint
from coprover.agent.scheduling.folder import Manifest
from coprover.agent.settings.settings import Settings
from coprover.lean.process.usage import default_memory_limit
from coprover.lean.project.lakefile import find_root

DEFAULT_TOTAL_USD = 100
ATTEMPTS_A_CORE = 4
"""With a language model, an attempt mostly waits."""
BYTES_ALONE = 1 << 30
BYTES_IN_A_PROJECT = 3 << 30
"""It may have Mathlib."""


def is_free(settings: Settings) -> bool:
    choices = [settings.prover()] if settings.reflection == "off" else [settings.prover(), settings.reflector()]
    tariffs = [find_tariff(choice, find_endpoint(choice)) for choice in choices if choice.name != TACTICS]
    return not any(tariff.given or tariff.listed for tariff in tariffs)


def fitting_jobs(manifest: Manifest) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    memory = min(psutil.virtual_memory().available, 2 * default_memory_limit())
    in_project = any(map(find_root, {problem.file.parent for problem in manifest.problems}))
    by_cores = cores if manifest.settings.model == TACTICS else cores * ATTEMPTS_A_CORE
    return max(min(by_cores, memory // (BYTES_IN_A_PROJECT if in_project else BYTES_ALONE)), 1)
