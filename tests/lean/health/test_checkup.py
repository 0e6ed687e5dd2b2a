import pytest

from coprover.lean.health.checkup import checkup
from tests.projects import lake, lake_project


def outcomes(findings):
    return {finding.subject: finding.ok for finding in findings}


async def test_a_folder_with_no_project(tmp_path):
    findings = await checkup(tmp_path)
    assert outcomes(findings) == {"toolchain": True, "project": True, "sandbox": True}
    assert findings[2].detail.startswith("bubblewrap")


@pytest.mark.long
async def test_a_project_before_and_after_it_is_built(tmp_path):
    findings = await checkup(lake_project(tmp_path, build=False), "landlock")
    assert outcomes(findings) == {"toolchain": True, "project": False, "sandbox": True}
    assert findings[1].detail == "No module of the project is built."
    assert findings[1].fix.startswith("Run `lake build`")
    lake(tmp_path, "build")
    for path in (tmp_path, tmp_path / "Demo/Challenge.lean"):
        assert all(outcomes(await checkup(path)).values())


async def test_no_sandbox_is_a_failure(tmp_path):
    finding = (await checkup(tmp_path, "none"))[-1]
    assert (finding.ok, finding.fix) == (False, "Leave out --no-sandbox.")


async def test_no_lean(tmp_path, monkeypatch):
    for name in ("PATH", "ELAN_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    [finding] = await checkup(tmp_path)
    assert (finding.ok, finding.detail) == (False, "No Lean was found.")
    assert "coprover setup" in finding.fix
