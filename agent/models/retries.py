"""When to give up on a request. An outage is waited out; a failure that may lie in the request is counted."""

from coprover.agent.models.base import NeedsPerson, RequestFailed
from coprover.agent.models.faults import Declined, Fault, Unreachable
from coprover.agent.models.history import History
from coprover.agent.models.providers import Endpoint, without_keys

FEW_TRIES = 5
MANY_TRIES = 20
"""About a quarter of an hour, for a failure that costs nothing and is more likely to be an outage."""
TRIES_OF_A_NEW_ADDRESS = 6


class Retries:
    """The failures of one request."""

    def __init__(self, endpoint: Endpoint, history: History) -> None:
        self._endpoint = endpoint
        self._is_opening = bool(history.conversation.tools) and not history.has_replies
        self._attempts = self._doubtful = self._billed = 0

    def count(self, fault: Fault, *, billed: bool, proven: bool) -> None:
        """Counts a failure, and raises unless another try is due. `proven`: the address has spoken its API."""
        endpoint, declined = self._endpoint, fault if isinstance(fault, Declined) else None
        self._attempts += 1
        if not proven and self._attempts >= TRIES_OF_A_NEW_ADDRESS:
            raise NeedsPerson(
                without_keys(f"No model answers at {endpoint.url} ({fault}).")
                + " Start the server or correct the address, then resume."
            ) from None
        from_gateway = declined is not None and declined.is_from_gateway and not billed
        if declined and declined.is_outage:
            self._doubtful = self._billed = 0
        # A gateway may time out on a long conversation, but nothing is shorter than an opening.
        elif not (isinstance(fault, Unreachable) or (from_gateway and self._is_opening)):
            self._doubtful += 1
            self._billed += billed
            most = FEW_TRIES if endpoint.is_loopback and not from_gateway else MANY_TRIES
            if self._doubtful >= most or self._billed >= FEW_TRIES:
                raise RequestFailed(
                    without_keys(f"{endpoint.host} failed {self._doubtful} times on the same request ({fault})."),
                    f"Check the server at {endpoint.url}, or choose another model",
                ) from None
