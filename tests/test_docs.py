"""The manual is true of the product."""

import re
import shlex
import shutil
import subprocess
import sys
import typing
from pathlib import Path

import pytest
import typer

from coprover.agent.configuration import load_settings
from coprover.agent.journal import events
from coprover.agent.settings import Settings
from coprover.agent.tools import TOOLS
from coprover.cli.main import app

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


def test_every_setting_tool_and_event_is_described():
    for name, words in {
        "settings.md": Settings.model_fields,
        "tools.md": TOOLS,
        "journal.md": [event.model_fields["type"].default for event in typing.get_args(events.Event)],
    }.items():
        assert [word for word in words if not re.search(f"`{word}[`(]", text(name))] == []


def test_the_sample_settings_load(tmp_path):
    for sample in [*blocks("settings.md", ["toml"]), (ROOT / "examples/coprover.toml").read_text()]:
        (tmp_path / "lakefile.toml").touch()
        (tmp_path / "coprover.toml").write_text(sample)
        assert load_settings(tmp_path).budget == 50


def test_the_python_samples_run(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    for arguments in (["prove_and_verify.py"], ["-c", *blocks("integrations.md", ["python"])]):
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=240)
        assert done.stdout.startswith("proved"), done.stderr
