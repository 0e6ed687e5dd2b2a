"""A conversation with a model, driven the way the engine drives it."""

from pydantic import TypeAdapter

from coprover.agent.models.catalog import open_model
from coprover.agent.models.conversation import Conversation, Message, Text, ToolResult, ToolSpec

GOAL = ToolSpec(
    name="lean_goal",
    description="The goal at a line.",
    parameters={"type": "object", "properties": {"line": {"type": "integer"}}},
)
PREAMBLE = Text(text="theorem t (𝓝 : Nat) : 𝓝 + 0 = 𝓝 := by sorry\n" * 100, ends_preamble=True)
JOURNAL = TypeAdapter(Message)


class Talk:
    def __init__(self, stack, server, choice):
        self._stack = stack
        self.server = server
        self.system = "You prove theorems."
        self.tools = [GOAL]
        self.messages = [PREAMBLE, Text(text="Begin.")]
        self.heard, self.retries, self.waste, self.charges = [], [], [], []
        self.switch(choice)

    def switch(self, choice):
        self.model = open_model(choice)
        self._stack.push_async_callback(self.model.close)

    @property
    def conversation(self):
        return Conversation(self.system, self.tools, tuple(self.messages), "run-1")

    @property
    def sent(self):
        return self.server.last_request

    async def turn(self, result="⊢ True", then=None):
        """Gets a reply, keeps it as a journal would, and answers it."""
        reply, charge = await self.model.reply(self.conversation, self)
        self.charges.append(charge)
        self.messages.append(JOURNAL.validate_json(reply.model_dump_json()))
        for call in reply.calls:
            failed = call.defect is not None
            self.messages.append(ToolResult(call_id=call.id, name=call.name, text=call.defect or result, failed=failed))
        if then or not reply.calls:
            self.messages.append(Text(source="person", text=then or "Go on."))
        return reply

    def streamed(self, part, text):
        self.heard.append((part, text))

    def retrying(self, attempt, wait_seconds, cause):
        assert attempt < 30, cause
        self.retries.append((attempt, wait_seconds, cause))

    def wasted(self, charge):
        self.waste.append(charge)

    def all_heard(self, part):
        return "".join(text for kind, text in self.heard if kind == part)
