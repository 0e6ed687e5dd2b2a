"""The macOS profile, evaluated by a model of the order in which the system applies its rules."""

import re
from pathlib import Path

import pytest

from coprover.lean.project.project import open_project
from coprover.lean.project.sealing import sealed
from coprover.lean.sandbox.access import Access
from coprover.lean.sandbox.seatbelt import profile
from tests.lean.sandbox.test_access import OTHER, PRIVATE, SOURCES
from tests.projects import lake_project, write


def parse(text):
    stack = [[]]
    for token in re.findall(r'"[^"]*"|[()]|[^\s()]+', text):
        if token == "(":
            stack.append([])
        else:
            done = stack.pop() if token == ")" else token.strip('"')
            stack[-1].append(done)
    [forms] = stack
    return forms


class Policy:
    """An operation's own rules come first, then its wildcards, then the default. Among equals, the last wins."""

    def __init__(self, text, parameters=()):
        self.rules = [form for form in parse(text) if form[0] in ("allow", "deny")]
        self.parameters = dict(parameter.removeprefix("-D").split("=", 1) for parameter in parameters)

    def allows(self, operation, path="/"):
        words = operation.split("-")
        wildcards = ["-".join(words[:length]) + "*" for length in range(len(words), 0, -1)]
        for name in (operation, *wildcards, "default"):
            for action, *rest in reversed(self.rules):
                filters = [part for part in rest if isinstance(part, list)]
                if name in rest and (not filters or any(self.matches(Path(path), *each) for each in filters)):
                    return action == "allow"
        raise AssertionError("The profile has no default.")

    def matches(self, path, kind, argument):
        place = Path(self.parameters[argument[1]] if isinstance(argument, list) else argument)
        return {"literal": path == place, "subpath": path.is_relative_to(place)}[kind]

    def readable(self, folder, names):
        return [name for name in names if self.allows("file-read-data", folder / name)]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = lake_project(tmp_path_factory.mktemp("home") / "demo")
    return open_project(write(root, dict.fromkeys(PRIVATE + OTHER, "marker")) / "Demo/Challenge.lean")


@pytest.mark.parametrize(("later", "allowed"), [("file-read*", False), ("file-read-data", True)])
def test_in_the_model_a_named_operation_beats_a_later_wildcard(later, allowed):
    policy = Policy(f'(deny default) (deny file-read-data (subpath "/a")) (allow {later} (subpath "/a/b"))')
    assert policy.allows("file-read-data", "/a/b/c") == allowed


def test_lean_reads_its_modules_and_nothing_else_of_the_project(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(project.root.parent))
    policy = Policy(*profile(Access.to(project), tmp_path))
    assert policy.readable(project.root, [*PRIVATE, *OTHER, "Demo/Later.lean", "../.ssh/key", *SOURCES]) == SOURCES
    for path in (project.find("Demo.Basic").olean, project.find("Init").olean, project.toolchain.lean, tmp_path / "a"):
        assert policy.allows("file-read-data", path)
        assert policy.allows("file-map-executable", path)
        assert all(policy.allows("file-read-metadata", folder) for folder in path.parents)


def test_an_allowed_folder_still_hides_its_secrets(project, tmp_path):
    policy = Policy(*profile(Access.to(project, [project.root]), tmp_path))
    assert policy.readable(project.root, PRIVATE + OTHER) == OTHER
    assert not policy.allows("file-read-xattr", project.root / ".env")


def test_a_sealed_file_exists_but_cannot_be_read(project, tmp_path):
    policy = Policy(*profile(Access.to(sealed(project, tmp_path / "store")), tmp_path / "work"))
    assert policy.readable(project.root, SOURCES) == []
    assert policy.allows("file-read-metadata", project.file)


def test_lean_writes_only_in_its_folder_and_has_no_network(project, tmp_path):
    policy = Policy(*profile(Access.to(project, [project.root]), tmp_path))
    for operation in ("file-write-data", "file-write-create", "file-write-unlink", "file-write-mode"):
        assert policy.allows(operation, tmp_path / "a")
        assert not any(policy.allows(operation, project.root / name) for name in SOURCES + OTHER)
    assert not any(map(policy.allows, ("network-outbound", "network-bind", "mach-lookup")))


def test_paths_are_parameters(tmp_path):
    odd = write(tmp_path / '")(allow default)', {".env": "", "notes": ""})
    text, parameters = profile(Access((odd,), (odd / ".env",)), tmp_path / "work")
    assert "allow default" not in text
    assert Policy(text, parameters).readable(odd, [".env", "notes"]) == ["notes"]
