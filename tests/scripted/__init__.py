"""A model server on loopback whose replies are scripted, and whose rules are the real services'.

    with ScriptedServer([call("edit_working_file", old_string="sorry", new_string="omega"), say("Done.")]) as server:
        model = open_model(server.choice("anthropic"))  # or run the command with server.flags("anthropic")
        ...
        assert "no goals" in server.requests[1].last_result

A script is a list of steps, or a function from a `Request` to a step; a list may hold such functions too.
Leaving the block fails the test if a request broke a provider's rule or came after the script's end.
"""

from tests.scripted.request import Request
from tests.scripted.server import APIS, DIALECTS, KEY, ScriptedServer
from tests.scripted.steps import Gate, Step, call, events, fail, hang_up, raw_call, refuse, say, think

__all__ = [
    "APIS",
    "DIALECTS",
    "KEY",
    "Gate",
    "Request",
    "ScriptedServer",
    "Step",
    "call",
    "events",
    "fail",
    "hang_up",
    "raw_call",
    "refuse",
    "say",
    "think",
]
