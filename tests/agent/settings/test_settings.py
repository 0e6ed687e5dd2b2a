import os

import pytest

from coprover.agent.settings.declarations import named
from coprover.agent.settings.files import configured_runs_dir, user_file
from coprover.agent.settings.layers import load_settings
from coprover.agent.settings.settings import Settings
from coprover.lean.errors import BadInput
from tests.projects import write


@pytest.fixture
def project(tmp_path):
    return write(tmp_path, {"lakefile.toml": 'name = "p"\n'})


def test_flags_beat_variables_which_beat_the_project_which_beats_the_user(project, monkeypatch):
    write(user_file().parent, {"coprover.toml": "budget = 9\nturns = 9\niterations = 9\ntime-limit = '90m'\n"})
    (project / "coprover.toml").write_bytes("\ufeffbudget = 2\r\nturns = 2\r\niterations = 2\r\nprompt = 'é'".encode())
    monkeypatch.setenv("COPROVER_BUDGET", "3")
    monkeypatch.setenv("COPROVER_TURNS", "3")
    found = load_settings(project, {"budget": 4, "turns": None})
    assert (found.budget, found.turns, found.iterations, found.time_limit) == (4, 3, 2, 5400)
    assert found.prompt == str(project / "é")


@pytest.mark.parametrize("name", named(project="refused"))
def test_a_project_cannot_redirect_requests_or_widen_the_sandbox(project, name):
    write(project, {"coprover.toml": f'{name.replace("_", "-")} = "x"'})
    with pytest.raises(BadInput, match=f"may not set `{name}`"):
        load_settings(project)


def test_every_endpoint_is_personal():
    assert {name for name in Settings.model_fields if name.endswith("_url")} <= {*named(project="refused")}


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
        ('runs_dir = "a\\u0000"', "`runs_dir` has a NUL"),
        ('model = "openai:\\u0000"', "`model` has a NUL"),
        ("turns = 1\0", "line 1"),
        ("prompt = '~no-such-user/x'", "no such home folder"),
        pytest.param(f"keymap = '{'k' * 300}.toml'", "more than 255 bytes", id="long name"),
        pytest.param(f"theme = '{'k' * 5000}'", "more than 4,000 characters", id="long text"),
        pytest.param("tools = " + "[" * 20 + "]" * 20, "nested too deeply", id="deep"),
        pytest.param("tools = " + "[" * 50_000 + "]" * 50_000, "nested too deeply", id="deeper"),
        pytest.param("price" + ".a" * 100_000 + " = 1", "nested too deeply", id="dotted"),
        pytest.param("turns = " + "9" * 5000, "above the limit", id="digits"),
        pytest.param("turns = 0x" + "f" * 5000, "above the limit", id="hexadecimal"),
        pytest.param("#" * 300_000, "limit of 256 KB", id="large"),
        ("budget = 1e308", "above the limit"),
        ("memory_limit_mb = '99999999999999999999'", "above the limit"),
        ("check_timeout = '99999999999d'", "above the limit"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(project, text, cause):
    write(project, {"coprover.toml": text})
    with pytest.raises(BadInput, match=r"coprover\.toml") as error:
        load_settings(project)
    assert cause in str(error.value)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("runs_dir", "~no-such-user", "no such home folder"),
        ("allow_read", "/opt,~no-such-user/x", "no such home folder"),
        ("abbreviations", "caf\udce9", "not UTF-8"),
        ("turns", "9" * 30, "above the limit"),
        ("price", "1,1e300", "above the limit"),
    ],
)
def test_a_bad_variable_is_named(project, monkeypatch, name, value, cause):
    monkeypatch.setenv(f"COPROVER_{name.upper()}", value)
    for load in [load_settings, configured_runs_dir] if name == "runs_dir" else [load_settings]:
        with pytest.raises(BadInput, match=f"COPROVER_.*`{name}`.*{cause}"):
            load(project)


def test_a_stray_comma_does_not_open_the_current_folder_to_lean(project):
    assert list(map(str, load_settings(project, {"allow_read": "/opt/a, /opt/b,"}).allow_read)) == ["/opt/a", "/opt/b"]


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to("/dev/zero")])
def test_settings_that_never_end(project, make):
    make(project / "coprover.toml")
    with pytest.raises(BadInput, match="not a regular file"):
        load_settings(project)


@pytest.mark.parametrize(
    ("start", "changes", "kept"),
    [
        ({"model": "openai:a"}, {"model": "openai:b"}, False),
        ({"model": "tactics"}, {"model": "openai:b"}, False),
        ({"model": "openai:a"}, {"reflection_model": "openai:r"}, False),
        ({"model": "openai:a", "reflection_model": "openai:r"}, {"reflection_model": "openai:s"}, False),
        ({"model": "openai:a", "reflection_model": "openai:r"}, {"reflection_model": None}, False),
        ({"model": "openai:a", "reflection_model": "openai:r", "base_url": "http://a"}, {"model": "gemini:b"}, False),
        ({"model": "openai:a", "reflection_model": "openai:r"}, {"model": "gemini:b"}, True),
        ({"model": "openai:a"}, {"model": "openai:a", "budget": 1}, True),
        ({"model": "openai:a"}, {"model": "openai:b", "reflection_price": "0,0"}, True),
    ],
)
def test_the_price_of_reflections_goes_with_the_model_that_reflects(start, changes, kept):
    before = Settings().changed(start | {"reflection_price": "0,0"})
    assert before.changed(changes).reflector().price == (before.reflection_price if kept else None)


def test_prices_without_a_model_are_for_the_model_that_a_flag_names(project):
    write(user_file().parent, {"coprover.toml": "price = '1,2'\nreflection_price = '3,4'"})
    found = load_settings(project, {"model": "openai:a", "reflection_model": "openai:r"})
    assert (found.prover().price.input, found.reflector().price.input) == (1, 3)


def test_another_provider_does_not_inherit_an_endpoint_or_a_price():
    local = Settings().changed({"model": "compatible:a", "base_url": "http://127.0.0.1:1/v1", "price": "1,2"})
    assert (local.changed({"model": "compatible:b"}).base_url, local.changed({"model": "compatible:b"}).price) == (
        local.base_url,
        None,
    )
    assert local.changed({"reflection_model": "openai:x"}).reflector().base_url is None
