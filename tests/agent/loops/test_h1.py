"""The h1 loop, from the model's side of the wire."""

import json

import pytest

from coprover.agent.journal import events
from tests.runs import DOUBLE, coprover, edit, engine, submit
from tests.scripted import APIS, KEY, ScriptedServer, call, fail, raw_call, say, think

VIEW = call("view_working_file")


@pytest.mark.parametrize("api", APIS)
def test_a_wrong_edit_is_forced_rejected_reflected_on_and_then_proved(tmp_path, api):
    (tmp_path / "Main.lean").write_text(DOUBLE)
    script = [
        think("Perhaps it is trivial.") + edit("sorry", "rfl"),
        VIEW,
        say("`rfl` is a dead end."),
        think("Arithmetic, then.") + say("Trying again.") + edit("rfl", "omega") + submit(),
    ]
    with ScriptedServer(script) as server:
        flags = [*server.flags(api), "--turns", 2, "--tools", "scratch,server", "--json"]
        done = coprover("prove", "Main.lean", *flags, cwd=tmp_path, environment=server.environment(api))
    assert done.returncode == 0, done.stderr
    first, second, reflecting, fresh = server.requests

    assert "⊢ n ≤ n + n" in first.text
    assert "There is no Mathlib" in first.text
    assert second.extends(first)
    assert second.last_result.endswith("Put what you want to keep into the working file.")
    assert "1 error" in second.last_result
    assert "2\t  rfl" in second.last_result
    assert reflecting.tools == []
    assert "The turn limit forced a submission" in reflecting.text
    assert "Perhaps it is trivial." not in reflecting.text
    assert "old_string: sorry\nnew_string: rfl" in reflecting.text
    assert fresh.text.count("Tactic `rfl` failed") == 1
    assert (fresh.turn, fresh.system, fresh.tools) == (0, first.system, first.tools)
    for part in ("2\t  sorry", "2\t  rfl", "The validator rejected it", "`rfl` is a dead end."):
        assert part in fresh.text

    outcome = json.loads(done.stdout.splitlines()[-1])
    run = tmp_path / ".coprover" / outcome["run"]
    assert (outcome["outcome"], outcome["proof"]) == ("proved", str(run / "proof.lean"))
    assert (outcome["cost_usd"] > 0) == (api != "compatible")
    assert (run / "proof.lean").read_text() == DOUBLE.replace("sorry", "omega")
    assert (tmp_path / "Main.lean").read_text() == DOUBLE
    assert all(KEY.encode() not in path.read_bytes() for path in run.rglob("*") if path.is_file())


def test_a_reply_without_a_call_gets_one_nudge_and_is_then_a_checkpoint(tmp_path):
    script = [say("Hm."), VIEW, say("Hm again."), say("It is impossible."), say("Notes."), edit("sorry", "omega")]
    with ScriptedServer([*script, submit()]) as server, engine(tmp_path, server=server) as run:
        assert run.finish().ended.outcome == "proved"
    assert "no tool call" in server.requests[1].texts[-1]
    assert "as a checkpoint. Its reason: It is impossible." in server.requests[4].text
    assert [submitted.by for submitted in run.events(events.Submitted)] == ["no tool call", "model"]


@pytest.mark.parametrize("arguments", ["[" * 5000, r'{"query": "\ud800"}'], ids=["deep", "half a character"])
@pytest.mark.apart
@pytest.mark.long
def test_arguments_that_python_cannot_hold_stop_neither_a_reflection_nor_the_narration(tmp_path, arguments):
    script = [raw_call("view_working_file", arguments) + submit(), say("Notes."), edit("sorry", "omega") + submit()]
    (tmp_path / "Main.lean").write_text(DOUBLE)
    with ScriptedServer(script) as server:
        done = coprover("prove", "Main.lean", *server.flags(), "--tools", "file", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert arguments[:20] in server.requests[1].text


def test_each_faulty_call_of_a_reply_is_answered_and_changes_nothing(tmp_path):
    faulty = (
        raw_call("edit_working_file", '{"old_string": "sorry", ')
        + call("edit_working_file", old="sorry")
        + call("edit_file")
        + call("lean_loogle", query="Nat")
        + call("undo_edit_working_file")
        + edit("n ≤ n + m := by", "True")
        + edit("n", "m")
        + edit("sorry", "sorry")
    )
    script = [faulty, edit("sorry", "exact Nat.le_add_right n n").cut_off(), edit("sorry", "omega") + submit()]
    with ScriptedServer(script) as server, engine(tmp_path, server=server) as run:
        assert run.finish().file.version == 1
    causes = [
        "JSON",
        "old: Extra inputs are not permitted",
        "Did you mean `edit_working_file`?",
        "There is no tool `lean_loogle`",
        "no edit to undo",
        "The nearest text is:\n1\ttheorem double_ge",
        "occurs 4 times",
        "the same as the old",
        "cut off",
    ]
    for cause, result in zip(causes, server.requests[2].results, strict=True):
        assert cause in result


def test_what_the_server_takes_for_a_proof_is_still_judged(tmp_path):
    cheats = [
        DOUBLE.replace("n ≤ n + n", "n ≤ n").replace("sorry", "exact Nat.le_refl n"),
        "axiom cheat : False\n" + DOUBLE.replace("sorry", "exact cheat.elim"),
        DOUBLE.replace("sorry", "refine Nat.le_trans (m := n) ?_ ?_"),
        "set_option warn.sorry false\n" + DOUBLE.replace("sorry", "exact sorryAx _ false"),
        "",
    ]
    script = [submit(updated_file=f"{text}\n") for text in cheats]
    with ScriptedServer(script) as server, engine(tmp_path, server=server, reflection="off", iterations=5) as run:
        assert run.finish().ended.outcome == "unsolved"
    assert [judged.verdict.outcome for judged in run.events(events.Judged)] == ["rejected"] * 5
    assert "cheat" in server.requests[2].text.partition("The validator rejected it")[2]
    assert not run.run.proof.exists()


def test_repetition_is_pointed_out_to_the_model_and_flagged_to_the_person(tmp_path):
    with (
        ScriptedServer(lambda request: VIEW if request.tools else say("Notes.")) as server,
        engine(tmp_path, server=server, turns=4, iterations=3) as run,
    ):
        assert "3 iterations" in run.finish().ended.detail
    assert "same call 3 times" in server.requests[3].last_result
    assert "exactly the same as at the submission before" in server.requests[-1].text
    flags = {flag.text for flag in run.events(events.Flagged)}
    assert flags == {
        "The model keeps repeating the same call of view_working_file.",
        "The file was submitted again without a change.",
    }


def test_a_full_context_ends_the_iteration_and_the_reflection_shrinks_to_fit(tmp_path):
    def script(request):
        if not request.tools:
            return say("Notes.")
        if "Notes." in request.text:
            return edit("sorry", "omega") + submit()
        return say(f"{request.turn} {'long ' * 12_000}") + VIEW

    with ScriptedServer(script, context_tokens=12_000) as server, engine(tmp_path, server=server) as run:
        assert run.finish().ended.outcome == "proved"
    assert run.events(events.Submitted)[0].by == "full context"
    sizes = [request.tokens for request in server.requests if not request.tools]
    assert sizes[0] > 12_000 > sizes[-1]


def test_an_opening_that_cannot_fit_parks_the_run(tmp_path):
    with ScriptedServer(context_tokens=100) as server, engine(tmp_path, server=server) as run:
        ended = run.finish().ended
    assert (ended.outcome, server.request_count) == ("error", 1)
    assert "Even the opening message is too long" in ended.detail


def test_the_final_attempt_alone_can_be_reflected_on_with_leans_own_facts(tmp_path):
    lemmas = "theorem done : 1 = 1 := rfl\ntheorem open_ : 1 = 2 := sorry\ntheorem rests : 2 = 1 := open_.symm\n"
    script = [say("A private doubt.") + edit("theorem", lemmas + "theorem") + submit("All is proved."), say("Notes.")]
    with (
        ScriptedServer([*script, edit("by\n  sorry", "by omega") + submit()]) as server,
        engine(tmp_path, server=server, reflection="final", reflection_model="compatible:small") as run,
    ):
        assert run.finish().ended.outcome == "proved"
    reflecting = server.requests[1]
    assert (reflecting.model, server.requests[2].model) == ("small", "scripted")
    assert "A private doubt." not in reflecting.text
    for fact in ("theorem done: proved", "theorem open_: has sorry", "theorem rests: depends on sorry"):
        assert fact in reflecting.text
        assert fact in server.requests[2].text


def test_an_edited_prompt_takes_effect_in_the_next_iteration(tmp_path):
    prompt = tmp_path / "prompts" / "prover.md"
    prompt.parent.mkdir()
    prompt.write_text("You have {%= turns %} turns for `{x // p x}` and {{this}}.")

    def rewrite(_):
        prompt.write_text("Be quick.")
        return VIEW

    script = [rewrite, VIEW, say("Notes."), edit("sorry", "omega") + submit()]
    with ScriptedServer(script) as server, engine(tmp_path, server=server, turns=2, prompt=str(prompt.parent)) as run:
        run.finish()
    systems = [request.system for request in server.requests if request.tools]
    assert systems == ["You have 2 turns for `{x // p x}` and {{this}}."] * 2 + ["Be quick."]


def test_an_outage_is_waited_out_and_a_bad_key_parks_the_run(tmp_path):
    script = [fail(503, retry_after=0), edit("sorry", "omega"), fail(401), submit()]
    with ScriptedServer(script) as server, engine(tmp_path, server=server) as run:
        ended = run.finish().ended
        assert ended.outcome == "error"
        assert "key" in ended.detail
        run.resume()
        assert run.finish().ended.outcome == "proved"
    assert "Trying again" in run.events(events.CallFailed)[0].reason
    assert server.requests[3].body == server.requests[2].body
