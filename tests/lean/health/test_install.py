"""The real installer, on a channel in a folder."""

import asyncio
import hashlib
import json
import shutil
import tarfile

import pytest

from coprover.lean.errors import EnvironmentFault
from coprover.lean.health.install import describe, install, missing_tools
from coprover.lean.project.toolchain import installed_program, tool_folder, unfinished_mark
from tests.projects import write


@pytest.fixture
def channel(tmp_path, monkeypatch):
    for name in ("PATH", "ELAN_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    record = {"name": "bubblewrap", "version": "1", "build": "0", "build_number": 0, "subdir": "noarch", "depends": []}
    files = {"bin/bwrap": "payload", "info/files": "bin/bwrap\n", "info/index.json": json.dumps(record)}
    archive = tmp_path / "channel/noarch/bubblewrap-1-0.tar.bz2"
    archive.parent.mkdir(parents=True)
    with tarfile.open(archive, "w:bz2") as tar:
        for name in files:
            tar.add(write(tmp_path / "package", files) / name, name)
    record["sha256"] = hashlib.sha256(archive.read_bytes()).hexdigest()
    write(archive.parent, {"repodata.json": json.dumps({"packages": {archive.name: record}})})
    return tmp_path / "channel"


async def test_installing_twice_at_once(channel, tmp_path):
    assert missing_tools(tmp_path) == ["lean", "bubblewrap"]
    assert "782 MB to download" in describe(missing_tools(tmp_path))
    await asyncio.gather(*(install(["bubblewrap"], channel.as_uri()) for _ in range(2)))
    assert installed_program("bubblewrap", "bwrap").read_text() == "payload"
    assert missing_tools(tmp_path) == ["lean"]


async def test_an_interrupted_installation_is_done_again(channel, tmp_path):
    write(tool_folder("bubblewrap"), {"bin/bwrap": "pay", "stray": ""})
    unfinished_mark("bubblewrap").touch()
    assert "bubblewrap" in missing_tools(tmp_path)
    await install(["bubblewrap"], channel.as_uri())
    assert installed_program("bubblewrap", "bwrap").read_text() == "payload"
    assert not (tool_folder("bubblewrap") / "stray").exists()


async def test_failures_name_their_fix(channel, tmp_path, monkeypatch):
    with pytest.raises(EnvironmentFault, match=r"has no lean4.*install elan"):
        await install(["lean"], channel.as_uri())
    next(channel.glob("*/*.bz2")).write_text("cut short")
    for source in (channel, tmp_path / "nowhere"):
        with pytest.raises(EnvironmentFault, match="run `coprover setup` again"):
            await install(["bubblewrap"], source.as_uri())
    full = shutil.disk_usage(tmp_path)._replace(free=5 * 10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    with pytest.raises(EnvironmentFault, match="5 MB are free"):
        await install(["lean"], channel.as_uri())
    assert missing_tools(tmp_path) == ["lean", "bubblewrap"]
