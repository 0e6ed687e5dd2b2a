"""The manual is true of the product."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import typing
from contextlib import ExitStack
from pathlib import Path

import pytest
import typer

from coprover.agent.journal import events
from coprover.agent.run.folder import list_runs
from coprover.agent.settings.declarations import RULES, flag_of
from coprover.agent.settings.files import user_file
from coprover.agent.settings.layers import load_settings
from coprover.agent.settings.settings import Settings
from coprover.agent.tools.toolbox import BUILT_IN
from coprover.cli.main import app
from tests.lean.search.libraries import may_index_the_toolchain
from tests.projects import write
from tests.runs import COMMAND, Engine, coprover, edit, submit
from tests.scripted import Gate, ScriptedServer, call, say

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def text(name):
    return PAGES[name].read_text(encoding="utf-8")


def blocks(name, language):
    return [body for kind, body in re.findall(r"^```(\w*)\n(.*?)^```", text(name), re.M | re.S) if kind in language]


def commands(name):
    lines = "".join(blocks(name, ("sh", ""))).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("coprover ")]


@pytest.mark.parametrize("name", PAGES)
def test_every_command_parses_and_every_link_leads_somewhere(name):
    group = typer.main.get_command(app)
    for command, *arguments in commands(name):
        group.commands[command].make_context(command, arguments)
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^):]+)\)", text(name))):
        page = PAGES[name].parent / target if target else PAGES[name]
        assert page.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


STATEMENT = "theorem {} (n : Nat) : n ≤ n + n := by\n  sorry\n"
FILES_IN_THE_MANUAL = {
    "Main.lean": STATEMENT.format("goal"),
    "Open.lean": STATEMENT.format("conjecture"),
    "MyProject/Basic.lean": STATEMENT.format("my_theorem"),
    "Demo/Challenge.lean": STATEMENT.format("goal"),
    "problems/First.lean": STATEMENT.format("goal"),
}


class Prover:
    """It proves the theorem at once, unless it is `patient`: it then takes three iterations, and falls silent."""

    patient = False

    def __call__(self, request):
        if not request.tools:
            return say("Notes.")
        if self.patient:
            return call("view_working_file").held(Gate() if request.number > 120 else None)
        if "propose_proof" in request.tools:
            return call("propose_proof", code=STATEMENT.format("goal").replace("sorry", "omega"))
        return edit("sorry", "omega") + submit()


def on_this_machine(words, server):
    """The same command, with the scripted server for a model's endpoint, and no cluster."""
    words = [server.url() if word.startswith("http://127.0.0.1") else word for word in words]
    words += ["--base-url", server.url("mistral")] * any(word.startswith("mistral:") for word in words)
    return words + ["--dry-run"] * ("slurm" in words)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in ("README.md", "long-runs.md", "search.md") else pytest.mark.slow)
        for name in PAGES
        if commands(name)
    ],
)
@may_index_the_toolchain
@pytest.mark.long
def test_the_commands_of_a_page_run_in_their_order(tmp_path, name, request):
    if any(words[0] == "search" for words in commands(name)):
        request.getfixturevalue("toolchain")
    write(tmp_path, FILES_IN_THE_MANUAL)
    prover = Prover()
    with ScriptedServer(prover, keep_requests=False) as server, ExitStack() as stack:
        environment = server.environment("anthropic") | server.environment("openai") | {"VISUAL": "true"}
        stack.callback(lambda: [Engine(run).kill() for run in list_runs(tmp_path / ".coprover")])
        for words in commands(name):
            prover.patient = "--detach" in words or (prover.patient and words[0] != "resume")
            if words[0] == "attach":
                watching = subprocess.Popen([COMMAND, *words], cwd=tmp_path, stdout=subprocess.DEVNULL)
                stack.callback(watching.wait)
                stack.callback(watching.kill)
                server.wait_for_request(121)
                continue
            # The README's demo has no key, and is left unsolved without the person.
            is_demo = words[0] == "demo"
            done = coprover(*on_this_machine(words, server), cwd=tmp_path, environment={} if is_demo else environment)
            assert done.returncode == is_demo, (words, done.stdout[-2000:], done.stderr)


def test_the_settings_page_gives_the_rules_of_each_setting():
    rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in text("settings.md").splitlines()]
    given = [(name, flag, *rules) for name, flag, _, *rules, _ in (row for row in rows if len(row) == 7)][2:]
    assert given == [(name, flag_of(name), rule.project, rule.changes, rule.batch) for name, rule in RULES.items()]


def test_every_tool_and_event_is_described():
    for name, words in {
        "tools.md": BUILT_IN,
        "journal.md": [event.model_fields["type"].default for event in typing.get_args(events.Event)],
    }.items():
        assert [word for word in words if not re.search(f"`{word}[`(]", text(name))] == []


def test_the_sample_settings_load(tmp_path):
    for sample in [*blocks("settings.md", ["toml"]), (ROOT / "examples/coprover.toml").read_text()]:
        write(user_file().parent, {user_file().name: sample})
        assert load_settings(tmp_path).budget == tomllib.loads(sample)["budget"] != Settings().budget


@pytest.mark.long
def test_the_python_samples_run(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    for arguments in (["prove_and_verify.py"], ["-c", blocks("integrations.md", ["python"])[-1]]):
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=240)
        assert done.stdout.startswith("proved"), done.stderr


WITH_THE_RECIPES = """
import asyncio, pathlib
from typer.testing import CliRunner
from coprover.cli.main import app
from coprover.agent.run.protocol import TryTool
from tests.tui.cockpit import co_proving

async def main():
    async with co_proving(pathlib.Path.cwd(), greeting="Hello.") as (screen, _):
        assert screen.state.settings.greeting == "Hello."
        print((await screen.link.send(TryTool(name="count_goals", arguments="{}"))).text)
        await screen.press("%")
        await screen.sees("It has cost $0.00.")

asyncio.run(main())
print("--greeting" in CliRunner().invoke(app, ["fork", "--help"]).output)
"""


@pytest.mark.long
def test_the_recipes_for_a_tool_a_setting_and_a_key_work(tmp_path):
    source = shutil.copytree(ROOT / "src/coprover", tmp_path / "coprover")
    places = {
        "agent/tools/server.py": "@tool",
        "agent/settings/declarations.py": "    model:",
        "keymaps/actions.py": '        Action("pause"',
        "keymaps/default.toml": "pause =",
        "tui/controls/commands.py": "    def action_",
    }
    for (name, place), recipe in zip(
        places.items(), blocks("architecture.md", ["python", "text", "toml"]), strict=True
    ):
        old = (source / name).read_text(encoding="utf-8")
        (source / name).write_text(old.replace(f"\n{place}", f"\n{recipe}{place}", 1), encoding="utf-8")
    command, environment = [sys.executable, "-c", WITH_THE_RECIPES], os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=240)
    assert done.stdout == "1\nTrue\n", done.stderr
