"""Proves a file from Python, and judges the result again."""

from pathlib import Path

import coprover

challenge = Path(__file__).with_name("Lists.lean")
result = coprover.prove(challenge, model="tactics", time_limit="10m")
print(result.outcome, f"${result.cost_usd:.2f}")
if result.proof:
    print(coprover.verify(challenge, result.proof, strict=True).reason)
