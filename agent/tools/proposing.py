"""Proposing a whole proof, which is how the `refine` loop edits and submits."""

from pydantic import Field

from coprover.agent.overreach import not_kept
from coprover.agent.placing import place
from coprover.agent.tools.base import Arguments, ToolError, tool
from coprover.agent.tools.files import change
from coprover.agent.workbench import Workbench
from coprover.lean import splices


class Proposal(Arguments):
    reasoning: str = Field("", description="The idea of the proof, and what you changed since your last one.")
    code: str = Field(description="Further imports, any lemmas, and then each target with its statement and proof.")


@tool(writes=True)
async def propose_proof(bench: Workbench, proposal: Proposal) -> str:
    """Puts a whole proof in the place of your last one, and has it checked. This ends the conversation."""
    bench.submission_reason = await propose(bench, proposal)
    return "Proposed."


async def propose(bench: Workbench, proposal: Proposal) -> str:
    """The reason to submit with. Doing this twice is the same as doing it once."""
    state = bench.state
    while state.file.undo:
        bench.file.undo("agent", bench.call_id)
    text = place(
        state.file.text, proposal.code.replace("\r\n", "\n"), [target.name for target in state.start.challenge.targets]
    )
    try:
        await change(bench, splices.between(state.file.text, text))
        await bench.file.settled()
        trouble = bench.reverts("It")
    except ToolError as error:
        trouble = str(error)
    if trouble:
        return f"{proposal.reasoning}\nThis proposal could not be used. {trouble}\n{proposal.code}".strip()
    return f"{proposal.reasoning}\n{await not_kept(bench)}".strip()
