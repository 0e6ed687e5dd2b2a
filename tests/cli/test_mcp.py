import asyncio
import os

import pytest
from mcp import Client, StdioServerParameters

from coprover.agent.run import protocol
from coprover.agent.run.folder import find_run
from coprover.agent.tools.toolbox import Toolbox
from tests.runs import COMMAND, DOUBLE, Engine, coprover


def client(folder, *arguments):
    return Client(StdioServerParameters(command=COMMAND, args=["mcp", *arguments], cwd=folder, env=dict(os.environ)))


async def ask(session, name, failed=False, **arguments):
    result = await session.call_tool(name, arguments)
    assert result.is_error == failed, result.content
    return result.content[0].text


@pytest.mark.long
async def test_an_outside_agent_proves_a_theorem_while_a_person_helps(tmp_path):
    (tmp_path / "Main.lean").write_text(DOUBLE)
    async with client(tmp_path, "Main.lean") as session:
        assert tuple(tool.name for tool in (await session.list_tools()).tools) == Toolbox().chosen(["all"])
        goal, wrong = await asyncio.gather(ask(session, "lean_goal", line=2), ask(session, "lean_goal", failed=True))
        assert ("⊢ n ≤ n + n" in goal, "Field required" in wrong) == (True, True)
        edit = {"old_string": "sorry", "new_string": "rfl", "replace_all": None}
        assert "1 error" in await ask(session, "edit_working_file", **edit)
        assert "verdict: rejected" in await ask(session, "submit_working_file", reasoning="Done.")

        run = Engine(find_run(tmp_path / ".coprover", "last"))
        await asyncio.to_thread(run.send, protocol.GiveHint(text="Use omega."))
        assert (await ask(session, "view_working_file")).endswith("Use omega.")
    assert run.finish().ended.outcome == "stopped"
    assert "coprover mcp" in coprover("resume", "last", cwd=tmp_path).stderr

    async with client(tmp_path, run.run.id) as session:
        assert "No errors" in await ask(session, "edit_working_file", old_string="rfl", new_string="omega")
        assert "The run has ended, proved." in await ask(session, "submit_working_file", reasoning="Done.")
        assert "The run has ended, proved." in await ask(session, "view_working_file", failed=True)
    assert run.run.proof.read_text() == DOUBLE.replace("sorry", "omega")


def test_a_bad_target_ends_the_server_at_once(tmp_path):
    (tmp_path / "Main.lean").write_text(DOUBLE)
    done = coprover("mcp", "Main.lean:nope", cwd=tmp_path)
    assert (done.returncode, done.stdout, "nope" in done.stderr) == (2, "", True)
