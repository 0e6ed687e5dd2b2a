"""What a cloned project's `coprover.toml` can and cannot do."""

import pytest

from coprover.agent.settings.files import configured_runs_dir, user_file
from coprover.agent.settings.layers import load_settings
from coprover.lean.errors import BadInput
from tests.projects import write
from tests.runs import coprover

LOCAL = "model = 'compatible:mine'\nbase_url = 'http://127.0.0.1:1/v1'\nprice = '1,2'"


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project", {"lakefile.toml": 'name = "p"\n'})


@pytest.fixture
def load(project, monkeypatch):
    for provider in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{provider}_API_KEY", "key")

    def load(own, projects, **flags):
        write(user_file().parent, {"coprover.toml": own})
        return load_settings(write(project, {"coprover.toml": projects}), flags)

    return load


@pytest.mark.parametrize(
    ("own", "line"),
    [
        ("budget = 2", "budget = 9000"),
        ("budget = 0", "budget = '1'"),
        ("", "budget = 21"),
        ("iterations = 2", "iterations = 3"),
        ("iterations = 2", "turns = 9000"),
        ("turns = 5", "turns = 6"),
        ("time_limit = '90m'", "time_limit = '2h'"),
        ("max_output_tokens = 1000", "max_output_tokens = 2000"),
        ("context_tokens = 1000", "context_tokens = 2000"),
        ("", "memory_limit_mb = 999999999"),
        ("", "stall_seconds = 0.001"),
        ("", "assume = ['cheat']"),
        ("", "allow_disproof = true"),
        ("strict = true", "strict = false"),
        (LOCAL, "model = 'anthropic:other'\nmax_output_tokens = 5"),
        (LOCAL, "model = 'compatible:other'"),
        (LOCAL, "reflection_model = 'openai:other'"),
        ("model = 'anthropic:cheap'", "reflection_model = 'anthropic:dear'"),
        ("model = 'tactics'", "model = 'anthropic:other'"),
        ("price = '1,2'", "model = 'anthropic:other'"),
        ("base_url = 'http://127.0.0.1:1'", "reflection_model = 'openai:other'"),
        ("", "model = 'openai:other'"),
        ("", "reflection_model = 'openai:other'"),
    ],
)
def test_what_a_project_may_not_change_is_ignored_with_a_line(load, caplog, own, line):
    assert load(own, line) == load(own, "")
    [told] = caplog.messages
    assert f"coprover.toml: `{line.split()[0]}`" in told


@pytest.mark.parametrize(
    ("own", "line"),
    [
        ("budget = 30", "budget = 25"),
        ("", "budget = 0"),
        ("", "iterations = 9000"),
        ("", "turns = 100"),
        ("time_limit = '2h'", "time_limit = '90m'"),
        ("", "strict = true"),
        ("", "model = 'anthropic:other'"),
        ("", "model = 'tactics'"),
        ("", "reflection_model = 'anthropic:other'"),
        ("base_url = 'http://127.0.0.1:1'\nprice = '1,2'", "model = 'compatible:other'"),
        (LOCAL, "model = 'compatible:mine'"),
    ],
)
def test_what_a_project_may_change_is_as_if_the_person_had(load, caplog, own, line):
    kept = [each for each in own.splitlines() if each.split()[0] != line.split()[0]]
    assert load(own, line) == load("\n".join([*kept, line]), "")
    assert caplog.messages == []


def test_flags_and_variables_still_raise_a_limit(load, caplog, monkeypatch):
    monkeypatch.setenv("COPROVER_ITERATIONS", "70")
    found = load("budget = 2\niterations = 2", "budget = 9000\niterations = 9000", budget=60)
    assert (found.budget, found.iterations, caplog.messages) == (60, 70, [])


def test_the_line_reaches_the_terminal(load, project):
    load("budget = 2", "budget = 9000")
    done = coprover("doctor", cwd=project)
    assert "`budget` = 9000 is ignored" in done.stderr
    assert "a budget of $2 " in done.stdout


@pytest.mark.parametrize(
    "line",
    [
        "runs_dir = '..'",
        "runs_dir = '.'",
        "runs_dir = '~nobody/runs'",
        "runs_dir = '.git/hooks'",
        "runs_dir = '.lake/build/lib'",
        "runs_dir = 'link/runs'",
        "prompt = '../outside'",
        "prompt = 'link'",
        "prompt = 'leaks'",
        "reflection-prompt = 'leaks-within'",
        "keymap = '/etc/a.TOML'",
        "abbreviations = '~/table.json'",
    ],
)
def test_a_projects_paths_stay_among_its_own_files(load, project, line):
    outside = write(project.parent / "outside", {"prover.md": "marker"})
    write(project, {"secrets.txt": "marker", "leaks/a": "", "leaks-within/a": ""})
    (project / "link").symlink_to(outside)
    (project / "leaks/prover.md").symlink_to(outside / "prover.md")
    (project / "leaks-within/reflection.md").symlink_to("../secrets.txt")
    load(line, "")
    with pytest.raises(BadInput, match=r"coprover\.toml: "):
        load("", line)
    with pytest.raises(BadInput, match=r"coprover\.toml: "):
        configured_runs_dir(project)


def test_paths_inside_a_project_work_through_a_link_to_it(project):
    write(project, {"coprover.toml": "runs_dir = 'out/runs'\nprompt = '.github/ours'", ".github/ours/prover.md": ""})
    (alias := project.parent / "alias").symlink_to(project)
    found = load_settings(alias)
    assert (found.runs_dir, found.prompt) == (project / "out/runs", str(project / ".github/ours"))
