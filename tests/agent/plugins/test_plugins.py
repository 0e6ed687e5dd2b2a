"""Plug-ins, made from the recipes in the manual."""

import hashlib
import json
import shutil
import tomllib

import pytest

from coprover.agent.journal import events
from coprover.agent.loops.registry import pinned
from coprover.agent.run import protocol
from coprover.agent.run.folder import find_run
from coprover.agent.settings.settings import Settings
from coprover.agent.tools.toolbox import specs_in
from coprover.lean.errors import BadInput
from tests.cli.test_mcp import ask, client
from tests.projects import write
from tests.runs import DOUBLE, coprover, edit, engine, submit
from tests.scripted import ScriptedServer, call, say
from tests.test_docs import ROOT, blocks

TOOL, LOOP, _ = blocks("integrations.md", ["python"])
PROVE = edit("sorry", "omega") + submit()
VIEW = call("view_working_file")
FAULTY = '''
import sys, coprover

@coprover.tool
def divide(json: int, copy: int = 1) -> float:
    """Divides."""
    return json / copy

@coprover.tool
def leave() -> str:
    """Exits."""
    sys.exit(3)

@coprover.tool(limit=100)
async def goals(bench: coprover.Workbench) -> str:
    """The open goals, many times over."""
    return 100 * f"{len((await bench.settled()).goals)} in {len(bench.file.text)}. "

@coprover.loop
async def idle(moves):
    pass

@coprover.loop
async def broken(moves):
    raise KeyError("mine")
'''


def plugin(folder, text):
    return [write(folder, {"mine.py": text}) / "mine.py"]


def test_a_tool_serves_the_model_and_the_console_and_the_run_records_it(tmp_path):
    files = [*plugin(tmp_path, TOOL), ROOT / "examples/factor_tool.py"]
    script = [call("square", n=12) + call("factor", n=360) + call("factor", n=1) + call("square", n="x"), PROVE]
    with ScriptedServer(script) as server, engine(tmp_path, server=server, plugins=files, paused=True) as run:
        assert run.send(protocol.TryTool(name="square", arguments='{"n": 3}')).text == "9"
        run.send(protocol.Continue())
        state = run.finish()
    square, factors, refusal, bad = server.requests[1].results
    assert (square, factors, refusal) == ("144", "2 * 2 * 2 * 3 * 3 * 5", "n must be above 1 and below 10^12.")
    assert bad.startswith("Bad arguments. n:")
    assert (state.ended.outcome, run.events(events.Flagged)) == ("proved", [])
    assert [(loaded.name, loaded.sha256) for loaded in state.steering.engine.plugins] == [
        (file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files
    ]
    assert (specs_in(state)[-2].description, specs_in(state)[-2].parameters["required"]) == ("The square of n.", ["n"])


def test_an_exception_is_an_answer_and_a_flag(tmp_path):
    script = [call("divide", json=1, copy=0) + call("leave") + call("divide", json=1) + call("goals"), PROVE]
    with ScriptedServer(script) as server, engine(tmp_path, server=server, plugins=plugin(tmp_path, FAULTY)) as run:
        assert run.finish().ended.outcome == "proved"
    *failures, quotient, goals = server.requests[1].results
    assert failures == [
        "The tool `divide` failed. ZeroDivisionError: division by zero (mine.py, line 7)",
        "The tool `leave` failed. SystemExit: 3 (mine.py, line 12)",
    ]
    assert failures == [flag.text for flag in run.events(events.Flagged)]
    assert (quotient, goals.startswith(f"1 in {len(DOUBLE)}. "), len(goals) < 200) == ("1.0", True, True)


@pytest.mark.parametrize("text", [LOOP, (ROOT / "examples/eager_loop.py").read_text()], ids=["manual", "example"])
def test_a_loop_is_chosen_by_its_name(tmp_path, text):
    settings = {"plugins": plugin(tmp_path, text), "strategy": "eager"}
    with (
        ScriptedServer([VIEW] * 3 + [say("Notes."), PROVE]) as server,
        engine(tmp_path, server=server, **settings) as run,
    ):
        assert (run.finish().ended.outcome, run.state.iteration) == ("proved", 2)


@pytest.mark.parametrize(("name", "cause"), [("idle", "`idle` makes no move"), ("broken", "KeyError: 'mine' (mine.py")])
def test_a_faulty_loop_parks_the_run(tmp_path, name, cause):
    with engine(tmp_path, plugins=plugin(tmp_path, FAULTY), strategy=name, attended=True) as run:
        assert cause in run.until(lambda state: state.paused).paused.detail
        run.send(protocol.ChangeSettings(changes={"strategy": "h1"}))
        run.send(protocol.Continue())
        assert run.finish().ended.outcome == "proved"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("import no_such_module", r"mine.py cannot be loaded. ModuleNotFoundError.*line 1"),
        ("def (", r"SyntaxError.*line 1"),
        (TOOL.replace("square", "lean_goal"), "`lean_goal`, which is a tool already"),
        (TOOL.replace('"""The square of n."""', ""), "`square` .* cannot be described: .* docstring"),
        (TOOL.replace("n: int", "n: type(print)"), "`square` .* cannot be described"),
        (LOOP.replace("eager", "refine"), "`refine`, which is a loop already"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(tmp_path, text, cause):
    with pytest.raises(BadInput, match=cause):
        pinned(Settings(plugins=plugin(tmp_path, text)))


def test_a_file_saved_on_windows_and_a_name_that_is_unknown(tmp_path):
    files = plugin(tmp_path, "\ufeff" + TOOL.replace("\n", "\r\n"))
    assert pinned(Settings(plugins=files, tools="file")).tools[-1] == "square"
    with pytest.raises(BadInput, match="Did you mean `square`"):
        pinned(Settings(plugins=files, tools="sqare"))
    with pytest.raises(BadInput, match="Did you mean `refine`"):
        pinned(Settings(strategy="refin"))


@pytest.mark.apart
@pytest.mark.long
def test_an_installed_package_is_found_by_its_entry_point(tmp_path):
    [(name, module)] = tomllib.loads(*blocks("integrations.md", ["toml"]))["project"]["entry-points"][
        "coprover"
    ].items()
    package = {
        module.replace(".", "/") + ".py": TOOL + 'print("Loaded.")',
        "my_package-1.dist-info/METADATA": "Name: my-package\nVersion: 1\n",
        "my_package-1.dist-info/entry_points.txt": f"[coprover]\n{name} = {module}\n",
    }
    environment = {"PYTHONPATH": str(write(tmp_path / "site", package))}
    write(tmp_path, {"Main.lean": DOUBLE})
    with ScriptedServer([call("square", n=5), PROVE]) as server:
        flags = [*server.flags(), "--tools", "square", "--json"]
        done = coprover("prove", "Main.lean", *flags, cwd=tmp_path, environment=environment)
    assert [json.loads(line) for line in done.stdout.splitlines()][-1]["outcome"] == "proved"
    assert server.requests[1].results == ["25"]
    assert find_run(tmp_path / ".coprover", "last").load().steering.engine.plugins[0].name == name


@pytest.mark.apart
async def test_a_tool_is_served_over_mcp(tmp_path):
    write(tmp_path, {"Main.lean": DOUBLE, "mine.py": TOOL + 'print("Loaded.")'})
    async with client(tmp_path, "Main.lean", "--plugin", "mine.py") as session:
        assert (await session.list_tools()).tools[-1].name == "square"
        assert await ask(session, "square", n=4) == "16"


@pytest.mark.apart
@pytest.mark.long
def test_a_tool_serves_a_batch_on_a_cluster(tmp_path):
    write(tmp_path, {"set/A.lean": DOUBLE})
    shutil.copy(ROOT / "examples/factor_tool.py", tmp_path)
    with ScriptedServer([call("factor", n=15), PROVE]) as server:
        flags = [*server.flags(), "--tools", "file", "--plugin", "factor_tool.py", "--executor", "submitit-local"]
        done = coprover("batch", "set", *flags, cwd=tmp_path)
    assert (done.returncode, server.requests[1].results) == (0, ["3 * 5"]), done.stderr
