"""Makes the stored runs of a release, with that release's own code. From a checkout of it:

PYTHONPATH=src:. python PATH/TO/make_runs.py OUT
"""

import json
import os
import shutil
import sys
import tempfile
import zlib
from pathlib import Path

from pydantic_core import to_jsonable_python

from coprover.agent import protocol
from coprover.agent.batch.folder import Batch, default_folder
from coprover.agent.journal import events
from coprover.agent.journal.writer import JournalWriter
from coprover.agent.runs import find_run
from coprover.tui.drafts import open_draft
from tests.projects import write
from tests.runs import DOUBLE, Engine, coprover, edit, submit
from tests.scripted import Gate, ScriptedServer, call, fail, say, think

STAND_IN = "/home/someone"
"""It is as long as the temporary folder's path, so no offset changes."""
HELPER = "theorem helper (n : Nat) : n ≤ n + n := Nat.le_add_right n n\n\n"
FILES = {
    **dict.fromkeys(["Finished.lean", "Sub/Killed.lean", "Paused.lean", "Crashed.lean"], DOUBLE),
    "Wrong.lean": DOUBLE.replace("≤", "<"),
    "problems/Easy.lean": DOUBLE,
    "problems/Hard.lean": DOUBLE.replace("double_ge", "hard"),
}
LEAN = ["--prompt", "brief", "--tools", "file", "--price", "1,2"]


def shell(*arguments):
    done = coprover(*arguments, cwd=Path.cwd())
    assert done.returncode in (0, 1), done.stderr
    return done.stdout.strip()


def start(*arguments):
    return Engine(find_run(Path.cwd() / ".coprover", shell(*arguments, "--detach")))


def prove(file, server, *more):
    return start("prove", file, *server.flags(), *LEAN, *more)


def finished_and_forked():
    script = [fail(500), think("A lemma first.") + edit("theorem", f"{HELPER}theorem") + submit(), say("Use it.")]
    script += [submit(), say("Really, use it."), edit("sorry", "exact helper n") + submit()]
    with ScriptedServer([*script, edit("sorry", "skip\n  sorry"), say("Skipped.").held(Gate())]) as server:
        finished = prove("Finished.lean", server)
        finished.finish()
        forked = start("fork", finished.run.id, "--at", "2", "--tools", "server", "--turns", "1")
        server.wait_for_request(8)
        forked.send(protocol.Stop())
        forked.finish()
    return {"finished": finished, "forked": forked}


def killed():
    with ScriptedServer([edit("sorry", "skip\n  sorry"), say("Half a reply.").held(Gate(), midway=True)]) as server:
        run = prove("Sub/Killed.lean", server)
        server.wait_for_request(2)
        run.kill()
    with run.run.journal.open("ab") as journal:
        journal.write(b'{"at":1,"type":"repl')
    return {"killed": run}


def paused():
    with ScriptedServer([say("Notes."), call("view_working_file")]) as server:
        run = prove("Paused.lean", server, "--paused")
        run.send(protocol.Save(base=DOUBLE, text=f"#eval IO.sleep 600000\n{DOUBLE}"))
        run.send(protocol.Interrupt())
        run.until(lambda state: state.file.failure)
        run.send(protocol.Save(base=run.state.file.text, text=DOUBLE))
        run.send(protocol.Lend()).write_text(f"-- mine\n{DOUBLE}")
        run.send(protocol.HandBack())
        run.send(protocol.GiveHint(text="Try `omega`."))
        run.send(protocol.SetBreakpoints(breakpoints=events.Breakpoints(before_tools=("view_working_file",))))
        run.send(protocol.Submit())
        run.until(lambda state: state.judged)
        run.send(protocol.ChangeSettings(changes={"reflection": "final"}))
        run.send(protocol.Stop())
        run.finish()
    with ScriptedServer(lambda request: call("view_working_file") if request.tools else say("Notes.")) as server:
        start("resume", run.run.id, "--base-url", server.url(), "--time-limit", "90m", "--price", "3,4,1", "--paused")
        run.send(protocol.Continue())
        run.until(lambda state: state.paused)
        run.send(protocol.ChangeSettings(changes={"model": "compatible:other", "budget": "7"}))
        run.send(protocol.GiveHint(text="Not heard yet."))
        run.send(protocol.Lend())
        run.kill()
    draft = open_draft(run.run, run.state.file.text)
    draft.text += "-- not saved\n"
    draft.write()
    journal = JournalWriter(run.run.journal, run.state.offset)
    journal.checkpoint(run.state, every=0)
    journal.close()
    return {"paused": run}


def crashed():
    gate = Gate()
    with ScriptedServer([edit("sorry", "rfl"), call("undo_edit_working_file").held(gate)]) as server:
        run = prove("Crashed.lean", server)
        server.wait_for_request(2)
        run.send(protocol.Save(base=run.state.file.text, text=DOUBLE))
        gate.release()
        run.until(lambda state: state.ended)
        run.kill()
    return {"crashed": run}


def restated():
    with ScriptedServer([edit("sorry", "omega") + submit()]) as server:
        parent = prove("Wrong.lean", server, "--paused")
        parent.send(protocol.Save(base=FILES["Wrong.lean"], text=DOUBLE))
        parent.send(protocol.GiveHint(text="It is linear."))
        parent.send(protocol.Stop())
        parent.finish()
        child = start("restate", parent.run.id)
        child.finish()
    return {"parent": parent, "restated": child}


def batch():
    def script(request):
        if not request.tools:
            return say("It rests on an axiom.")
        if "hard" not in request.text:
            return call("propose_proof", code=DOUBLE.replace("sorry", "omega"))
        code = "axiom cheat : False\n" + FILES["problems/Hard.lean"].replace("sorry", "exact cheat.elim")
        return call("propose_proof", code=code)

    with ScriptedServer(lambda request: script(request).using(output=500_000)) as server:
        flags = [*server.flags(), "--tools", "file", "--price", "1,2", "--strategy", "refine", "--budget", "2"]
        last = json.loads(shell("batch", "problems", *flags, "--jobs", "1", "--json").splitlines()[-1])
    easy, hard = (Engine(slot.run) for slot in Batch.load(Path(last["batch"])).slots())
    return {"batch_proved": easy, "batch_unsolved": hard}


def expected(engine):
    state = engine.state
    return {
        "folder": engine.run.path.relative_to(Path.cwd() / ".coprover"),
        "file": state.start.file.relative_to(Path.cwd()),
        "text": state.file.text,
        "accepted_text": state.accepted_text,
        "conversation": state.preamble and state.conversation(),
        "cost_usd": state.cost_usd,
        "active_seconds": state.active_seconds,
        "outcome": state.ended and state.ended.outcome,
        "hints": state.standing_hints,
        "settings": state.settings,
        "offsets": [*(chapter.offset for chapter in state.chapters), state.offset],
    }


def store(project, out):
    """The runs go in `runs`, without their `.gitignore`, so that git keeps them."""
    ignored = shutil.ignore_patterns(".gitignore", "socket", "reserve", "*.lock", "engine.log", ".imports")
    shutil.copytree(project, out, ignore=ignored)
    home = (out / ".coprover").rename(out / "runs")
    # A batch is named after the path of its problems.
    [old] = home.glob("batch-*")
    new = old.rename(
        default_folder(home, [f"{STAND_IN}/project/problems"], Batch.load(old).manifest.settings, "hidden")
    )
    for file in (path for path in out.rglob("*") if path.is_file()):
        packed = file.parent.name == "checkpoints"
        data = zlib.decompress(file.read_bytes()) if packed else file.read_bytes()
        data = data.replace(bytes(project.parent), STAND_IN.encode()).replace(old.name.encode(), new.name.encode())
        file.write_bytes(zlib.compress(data) if packed else data)


if __name__ == "__main__":
    out = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory(prefix="", dir="/tmp") as folder:
        assert len(folder) == len(STAND_IN)
        os.environ["XDG_STATE_HOME"] = os.environ["XDG_CONFIG_HOME"] = folder
        os.chdir(write(Path(folder, "project"), FILES))
        made = finished_and_forked() | killed() | paused() | crashed() | restated() | batch()
        values = to_jsonable_python({name: expected(engine) for name, engine in made.items()})
        Path("expected.json").write_text(json.dumps(values, ensure_ascii=False) + "\n", encoding="utf-8")
        store(Path.cwd(), out)
