"""A plug-in with one tool. Try it with `coprover prove Lists.lean --plugin factor_tool.py`."""

import coprover


@coprover.tool
def factor(n: int) -> str:
    """The prime factors of n."""
    if not 1 < n < 10**12:
        raise coprover.ToolError("n must be above 1 and below 10^12.")
    factors, divisor = [], 2
    while divisor * divisor <= n:
        if n % divisor:
            divisor += 1
        else:
            factors.append(divisor)
            n //= divisor
    return " * ".join(map(str, [*factors, n]))
