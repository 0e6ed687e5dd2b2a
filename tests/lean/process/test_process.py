import asyncio
import ctypes
import os
import struct
import tempfile
from types import SimpleNamespace

import psutil
import pytest

from coprover.lean.errors import EnvironmentFault
from coprover.lean.process import usage
from coprover.lean.process.process import LeanFailure, open_lean
from coprover.lean.process.usage import default_memory_limit
from coprover.lean.sandbox import janitor
from tests.projects import write


@pytest.fixture(params=["bubblewrap", "landlock", "none"])
async def any_lean(request, lean):
    return await open_lean(lean.project, request.param, memory_limit=600 << 20)


def spawn(lean, text, **options):
    return lean.spawn("Main.lean", files={"Main.lean": text}, **options)


@pytest.mark.long
async def test_a_huge_allocation_is_reported_as_such(any_lean):
    text = "#eval do let held ← IO.mkRef (Array.replicate 100000000 0); IO.sleep 60000; return (← held.get).size"
    async with await spawn(any_lean, text) as process:
        with pytest.raises(LeanFailure, match="600 MB") as failure:
            await process.wait()
    assert failure.value.cause == "memory"


@pytest.fixture
def macos_psutil(monkeypatch):
    """psutil as on macOS, where it cannot tell shared memory from private. Gives a way to the true figure."""
    linux = psutil.Process.memory_info

    def for_root_only(process):
        raise psutil.AccessDenied(process.pid)

    monkeypatch.setattr(psutil.Process, "memory_info", lambda process: SimpleNamespace(rss=linux(process).rss))
    monkeypatch.setattr(psutil.Process, "memory_full_info", for_root_only)
    return lambda pid: (memory := linux(psutil.Process(pid))).rss - memory.shared


async def test_the_limit_holds_on_macos_even_if_the_system_tells_nothing(macos_psutil, lean):
    await test_a_huge_allocation_is_reported_as_such(await open_lean(lean.project, memory_limit=600 << 20))


async def test_on_macos_mapped_modules_do_not_count(macos_psutil, lean, monkeypatch):
    def proc_pid_rusage(pid, flavor, answer):
        # A UUID and seven counters come before `ri_phys_footprint`, and two after it.
        record = struct.pack("16s10Q", b"", *[1 << 50] * 7, macos_psutil(pid), 1 << 50, 1 << 50)
        assert (flavor, ctypes.sizeof(answer._obj)) == (0, len(record))
        ctypes.memmove(answer, record, len(record))
        return 0

    text = 'import Lean\ndef main : IO Unit := do\n  IO.eprintln "ready"\n  discard (← IO.getStdin).getLine'
    async with await lean.spawn("--run", "Main.lean", files={"Main.lean": text}) as process:
        await process.stderr.readline()
        resident = process.private_bytes()
        monkeypatch.setattr(usage, "_system_library", lambda: SimpleNamespace(proc_pid_rusage=proc_pid_rusage))
        assert 0 < process.private_bytes() < resident * 0.8


@pytest.mark.parametrize(("files", "megabytes"), [(7, 100), (1001, 0)])
async def test_the_temporary_folder_cannot_fill_the_disk(lean, files, megabytes):
    limited = await open_lean(lean.project, memory_limit=600 << 20)
    fill = f"for n in $(seq {files}); do head -c {megabytes}M /dev/zero > $n; done; sleep 60"
    async with await limited.spawn("-c", fill, program="/bin/sh") as process:
        with pytest.raises(LeanFailure, match="temporary files"):
            await process.wait()


async def test_a_child_counts_and_ends_with_lean(any_lean):
    child = "$held = 'x' x 2e8; 1 until (times)[0] > 0.3; $| = 1; print qq(busy\\\\n); sleep 60"
    text = f'def main : IO Unit := do let _ ← IO.Process.spawn {{cmd := "perl", args := #["-e", "{child}"]}}\n'
    text = text.replace("do let", "do\n  let") + "  discard (← IO.getStdin).getLine"
    async with await any_lean.spawn("--run", "Main.lean", files={"Main.lean": text}) as process:
        early = process.private_bytes()
        assert await process.stdout.readline() == b"busy\n"
        assert early < 200 << 20 < process.private_bytes()
        assert process.cpu_seconds() > 0.3
        process.stdin.write(b"\n")
        # The child holds the pipes, so this returns only if it has been ended.
        assert await asyncio.wait_for(process.wait(), 30) == 0


async def test_closing_leaves_no_process_folder_or_descriptor(any_lean):
    me = psutil.Process()
    before = me.num_fds(), set(me.children())
    async with await any_lean.spawn("--stdin", background=True) as process:
        assert (process.folder / "setup.json").exists()
    assert await process.wait() == 137
    assert not process.folder.exists()
    assert me.num_fds() <= before[0]
    assert set(me.children()) <= before[1]


async def test_closing_does_not_wait_for_output_that_nobody_reads(lean):
    async with await lean.spawn(program="yes") as process:
        while process._transport.get_pipe_transport(1).is_reading():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    assert not process.folder.exists()


async def test_arguments_and_variables_stay_text(any_lean):
    odd = 'it\'s $HOME `id` "é"\n*'
    script = 'printf "%s|%s|" "$ODD" "$0"; nice'
    options = {"environment": {"ODD": odd}, "background": True, "program": "/bin/sh"}
    async with await any_lean.spawn("-c", script, odd, **options) as process:
        assert (await process.stdout.read()).decode() == f"{odd}|{odd}|19\n"


async def test_the_sat_solver_works_in_the_sandbox(any_lean):
    text = "import Std.Tactic.BVDecide\nexample (x y : BitVec 8) : x &&& y ≤ x ||| y := by bv_decide"
    assert await any_lean.run("Main.lean", files={"Main.lean": text}) == (0, "")


async def test_no_temporary_folder_is_a_clear_error(lean, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(EnvironmentFault, match="TMPDIR"):
        await lean.spawn("--version")


def test_only_abandoned_folders_are_swept(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    in_use = janitor.Janitor()
    write(tmp_path, {f"{janitor.PREFIX}old/file": "", f"{janitor.PREFIX}new/file": "", "other/file": ""})
    for folder in (in_use.folder, tmp_path / f"{janitor.PREFIX}old", tmp_path / "other"):
        os.utime(folder, (0, 0))
    janitor.sweep()
    assert {path.name for path in tmp_path.iterdir()} == {in_use.folder.name, f"{janitor.PREFIX}new", "other"}
    in_use.clean_up()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step\n", {"job/memory.max": "2000\n", "job/step/memory.max": "max\n"}),
        ("5:cpu:/other\n4:memory:/job\n", {"memory/job/memory.limit_in_bytes": "2000\n"}),
    ],
)
def test_the_default_limit_is_half_of_the_jobs_memory(tmp_path, membership, files):
    write(tmp_path, {"cgroup": membership, **files})
    assert default_memory_limit(tmp_path / "cgroup", tmp_path) == 1000
    assert default_memory_limit(tmp_path / "none", tmp_path) == psutil.virtual_memory().total // 2
