import pytest

from coprover.agent.configuration import load_settings
from coprover.agent.setting_files import PERSONAL, user_file
from coprover.agent.settings import TOOL_GROUPS, Settings
from coprover.lean.errors import BadInput
from tests.projects import write


@pytest.fixture
def project(tmp_path):
    return write(tmp_path, {"lakefile.toml": 'name = "p"\n'})


def test_flags_beat_variables_which_beat_the_project_which_beats_the_user(project, monkeypatch):
    write(user_file().parent, {"coprover.toml": "budget = 1\nturns = 1\niterations = 1\ntime-limit = '90m'\n"})
    (project / "coprover.toml").write_bytes("\ufeffbudget = 2\r\nturns = 2\r\niterations = 2\r\nprompt = 'é'".encode())
    monkeypatch.setenv("COPROVER_BUDGET", "3")
    monkeypatch.setenv("COPROVER_TURNS", "3")
    found = load_settings(project, {"budget": 4, "turns": None})
    assert (found.budget, found.turns, found.iterations, found.time_limit) == (4, 3, 2, 5400)
    assert found.prompt == str(project / "é")


@pytest.mark.parametrize("name", sorted(PERSONAL))
def test_a_project_cannot_redirect_requests_or_widen_the_sandbox(project, name):
    write(project, {"coprover.toml": f'{name.replace("_", "-")} = "x"'})
    with pytest.raises(BadInput, match=f"may not set `{name}`"):
        load_settings(project)


def test_every_endpoint_is_personal():
    assert {name for name in Settings.model_fields if name.endswith("_url")} <= PERSONAL


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("budjet = 3", "`budjet` is not a setting. Did you mean `budget`?"),
        ("effort = 'hihg'", "Did you mean `high`?"),
        ("effort = 'HIGH'", "Did you mean `high`?"),
        ("model = 'Tactics'", "Did you mean tactics?"),
        ("reflection-model = 'antropic:x'", "Did you mean anthropic:x?"),
        ("turns = true", "`turns` cannot be true"),
        ("[coprover]\nturns = 2", "Remove the line `[coprover]`"),
        ("turns = 0", "`turns` cannot be 0"),
        ("budget = inf", "`budget` cannot be inf"),
        ("\nmodel = tactics", "line 2"),
        ("time_limit = 'soon'", "such as 90m"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(project, text, cause):
    write(project, {"coprover.toml": text})
    with pytest.raises(BadInput, match=r"coprover\.toml") as error:
        load_settings(project)
    assert cause in str(error.value)


def test_another_provider_does_not_inherit_an_endpoint_or_a_price():
    local = Settings().changed({"model": "compatible:a", "base_url": "http://127.0.0.1:1/v1", "price": "1,2"})
    assert (local.changed({"model": "compatible:b"}).base_url, local.changed({"model": "compatible:b"}).price) == (
        local.base_url,
        None,
    )
    assert local.changed({"reflection_model": "openai:x"}).reflector().base_url is None


def test_the_file_tools_are_always_on():
    assert Settings().changed({"tools": "lean_goal"}).tools == (*TOOL_GROUPS["file"], "lean_goal")
