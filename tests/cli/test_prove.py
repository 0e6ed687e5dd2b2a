"""`coprover prove` on files as people have them, and on bad input."""

import json
import signal
import subprocess
import sys

import pytest

from coprover.agent.run.folder import list_runs
from tests.projects import lake_project, tiny_mathlib, widget_package, write
from tests.runs import COMMAND, DOUBLE, Engine, coprover, edit, eventually, submit
from tests.scripted import Gate, ScriptedServer, say

OPEN_SIBLING = "theorem sibling : 1 = 2 := sorry\n"
FILES = {
    "a licence, a module, a private target": (
        "/-\nLicence: sorry, none.\n-/\nmodule\n\nprivate theorem a (n : Nat) : n ≤ n + 1 := sorry\n",
        "",
    ),
    "an example and an instance": ("example : 2 < 3 := by sorry\n\ninstance : NeZero (2 + 2) := ⟨by sorry⟩\n", ""),
    "a macro for `lemma`": (
        'macro "lemma " n:ident s:declSig v:declVal : command => `(theorem $n $s $v)\nlemma a : 1 < 2 := by sorry\n',
        "",
    ),
    "a sorry inside a definition": ("def first : Fin 3 := ⟨1, sorry⟩\n", ""),
    "a broken proof amid open theorems, by its line": (
        f"{OPEN_SIBLING}theorem a (n : Nat) : n < n + 1 := by\n  exact n\ntheorem z : 2 = 3 := rfl\n",
        ":3",
    ),
}


def outcome(done):
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def assert_refused(done, *causes):
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (2, "", False), done.stderr
    for cause in causes:
        assert cause in done.stderr


@pytest.mark.parametrize(("text", "target"), FILES.values(), ids=FILES)
@pytest.mark.long
def test_every_kind_of_target_is_proved(tmp_path, text, target):
    write(tmp_path, {"A.lean": text})
    done = coprover("prove", f"A.lean{target}", "--json", cwd=tmp_path)
    assert (outcome(done)["outcome"], done.returncode) == ("proved", 0), done.stdout[-2000:]


@pytest.mark.long
def test_a_windows_file_behind_a_link_in_a_c_locale_is_proved_and_applied_as_it_was_saved(tmp_path):
    folder = tmp_path / "mes preuves é"
    folder.mkdir()
    (tmp_path / "link").symlink_to(folder)
    saved = ("\ufeff" + DOUBLE.rstrip()).replace("\n", "\r\n").encode()
    (folder / "Théorème un.lean").write_bytes(saved)
    script = [edit(":= by\n  sorry", ":= by\n  -- ≤\n  omega") + submit()]
    only_ascii = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with ScriptedServer(script) as server:
        flags = [*server.flags(), "--tools", "file"]
        done = coprover("prove", "link/Théorème un.lean", *flags, cwd=tmp_path, environment=only_ascii)
    assert "proved: Proved `double_ge`." in done.stdout, done.stderr
    assert coprover("apply", "last", cwd=tmp_path, environment={"LC_ALL": "C"}).returncode == 0
    assert (folder / "Théorème un.lean").read_bytes() == saved.replace(b"sorry", "-- ≤\r\n  omega".encode())


@pytest.mark.long
def test_a_lake_project_lends_its_options_its_plugin_and_its_mathlib(tmp_path):
    files = {
        "Demo.lean": "import Widget\nimport Mathlib\n",
        "Demo/Bare.lean": "theorem bare (n : Nat) : triple n = 3 * n := sorry\n",
        "Demo/Native.lean": "import Widget\n#guard Widget.native 1 = 42\ntheorem native : 1 < 2 := sorry\n",
        "Demo/Implicit.lean": "theorem implicit : n = n + 0 := sorry\n",
    }
    requires = [widget_package(tmp_path), tiny_mathlib(tmp_path)]
    root = lake_project(tmp_path / "demo", files, options={"autoImplicit": False}, requires=requires)
    assert outcome(coprover("prove", "demo/Demo/Native.lean", "--json", cwd=tmp_path))["outcome"] == "proved"
    assert_refused(coprover("prove", "Demo/Implicit.lean", cwd=root), "Unknown identifier `n`")
    with ScriptedServer([edit("sorry", "triple_eq n") + submit()]) as server:
        done = coprover("prove", "Bare.lean:1", *server.flags(), "--tools", "file", "--json", cwd=root / "Demo")
    assert outcome(done)["proof"].startswith(str(root / ".coprover"))
    assert "1\timport Mathlib" in server.requests[0].text
    assert coprover("apply", "last", cwd=root).returncode == 0
    assert (root / "Demo/Bare.lean").read_text().startswith("import Mathlib\n")


@pytest.mark.parametrize(
    ("content", "arguments", "causes"),
    [
        (None, ["A.lean"], ["A.lean"]),
        ("é".encode("latin-1"), ["A.lean"], ["UTF-8"]),
        (b"-- sorry\ntheorem a : True := trivial\n", ["A.lean"], ["sorry"]),
        (DOUBLE.encode(), ["A.lean:double_le"], ["double_le", "double_ge"]),
        (b"theorem a : Nope.x = 1 + := sorry\n", ["A.lean"], ["line 1"]),
        (b"import Nope\n" + DOUBLE.encode(), ["A.lean"], ["Nope"]),
        (b"def d : Nat := sorry\ntheorem a : d = d := sorry\n", ["A.lean:a", "--assume", "d"], ["`d`"]),
        (DOUBLE.encode(), ["A.lean", "--model", "anthropic:claude-opus-5-6", "--base-url", ""], ["ANTHROPIC_API_KEY"]),
        (DOUBLE.encode(), ["A.lean", "--tools", "serch"], ["Did you mean `search`?"]),
        (DOUBLE.encode(), ["A.lean", "--budget", "-1"], ["budget"]),
        (DOUBLE.encode(), ["A.lean", "--prompt", "nowhere"], ["nowhere", "prover.md"]),
        (DOUBLE.encode(), ["A.lean", "--web-search"], ["TAVILY_API_KEY"]),
    ],
)
@pytest.mark.long
def test_bad_input_gets_one_message_and_no_model_call(tmp_path, content, arguments, causes):
    if content is not None:
        (tmp_path / "A.lean").write_bytes(content)
    with ScriptedServer() as server:
        assert_refused(coprover("prove", *server.flags(), *arguments, cwd=tmp_path), *causes)
    assert list(tmp_path.glob(".coprover/*/")) == []


def test_an_import_that_is_unbuilt_or_broken_is_named(tmp_path):
    root = lake_project(tmp_path / "demo", build=False)
    with ScriptedServer() as server:
        assert_refused(coprover("prove", "Demo/Challenge.lean", *server.flags(), cwd=root), "Demo.Basic", "lake build")


@pytest.mark.long
def test_with_a_key_set_a_model_of_that_provider_is_chosen_and_named(tmp_path):
    write(tmp_path, {"A.lean": DOUBLE})
    with ScriptedServer([edit("sorry", "omega") + submit()]) as server:
        done = coprover("prove", "A.lean", "--tools", "file", cwd=tmp_path, environment=server.environment("openai"))
    assert done.returncode == 0
    assert f"Using {server.choice('openai').name}, with a budget of $20." in done.stderr


def test_the_models_text_is_no_terminal_escape_and_ctrl_c_stops_the_run(tmp_path):
    write(tmp_path, {"A.lean": DOUBLE})
    with ScriptedServer([say("\x1b]0;owned\x07\x9b2J"), say("Hm.").held(Gate())]) as server:
        command = [COMMAND, "prove", "A.lean", *server.flags(), "--tools", "file"]
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, encoding="utf-8") as process:
            printed = next(line for line in process.stdout if "owned" in line)
            process.send_signal(signal.SIGINT)
            assert "stopped: The person stopped the run." in process.stdout.read()
    assert (process.returncode, printed.strip()) == (1, "␛]0;owned␇�2J")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.long
def test_a_signal_just_as_the_engine_gets_ready_leaves_no_run_going(tmp_path, number):
    write(tmp_path, {"A.lean": DOUBLE})
    with ScriptedServer([say("Hm.").held(Gate())]) as server:
        command = [COMMAND, "prove", "A.lean", *server.flags(), "--tools", "file"]
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
            (run,) = eventually(lambda: list_runs(tmp_path / ".coprover"))
            # Held still, the command gets the signal before it has seen that the engine is ready.
            process.send_signal(signal.SIGSTOP)
            server.wait_for_request(1)
            process.send_signal(number)
            process.send_signal(signal.SIGCONT)
        assert Engine(run).finish().ended.outcome == "stopped"


@pytest.mark.parametrize("arguments", [["caf\udce9.lean"], ["A.lean", "--runs-dir", "caf\udce9"]])
@pytest.mark.skipif(sys.platform == "darwin", reason="its file systems hold no such name")
def test_a_path_that_is_not_utf8_is_refused(tmp_path, arguments):
    write(tmp_path, {"A.lean": DOUBLE, "caf\udce9.lean": DOUBLE})
    done = coprover("prove", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert "caf\ufffd" in done.stderr
    assert "is not UTF-8" in done.stderr
