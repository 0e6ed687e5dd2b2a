"""Proposing a whole proof, which is how the `refine` loop edits and submits."""

from typing import Annotated

from pydantic import Field

from coprover.agent.journal import events
from coprover.agent.text.proposals import place
from coprover.agent.tools.definition import ToolError, tool
from coprover.agent.tools.editing import change
from coprover.agent.workspace.overreach import not_kept
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.text import splices


@tool(group="refine", writes=True)
async def propose_proof(
    bench: Workbench,
    code: Annotated[
        str, Field(description="Further imports, any lemmas, and then each target with its statement and proof.")
    ],
    reasoning: Annotated[
        str, Field(description="The idea of the proof, and what you changed since your last one.")
    ] = "",
) -> str:
    """Puts a whole proof in the place of your last one, and has it checked. This ends the conversation."""
    bench.submission = await propose(bench, code, reasoning)
    return "Proposed."


async def propose(bench: Workbench, code: str, reasoning: str = "") -> events.Submitted:
    """The submission that follows. Doing this twice is the same as doing it once."""
    state, fault = bench.state, None
    while state.file.undo:
        bench.file.undo(bench.call_id)
    text = place(state.file.text, code.replace("\r\n", "\n"), [target.name for target in state.start.challenge.targets])
    try:
        await change(bench, splices.between(state.file.text, text))
        await bench.file.settled()
        trouble = bench.reverts("It")
    except ToolError as error:
        trouble, fault = str(error), error.fault
    remark = f"This proposal could not be used. {trouble}\n{code}" if trouble else await not_kept(bench)
    return events.Submitted(by="model", reason=f"{reasoning}\n{remark}".strip(), fault=fault)
