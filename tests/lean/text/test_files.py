"""Every file that a person names is refused at once if it could never be read to its end."""

import os

import pytest

from coprover.agent.prompts.system import system_prompt
from coprover.agent.settings.settings import Settings
from coprover.keymaps.abbreviations import load_abbreviations
from coprover.keymaps.keymap import load_keymap
from coprover.lean.errors import BadInput
from coprover.lean.project.project import open_folder
from coprover.lean.text.source import read_source
from tests.runs import coprover

READERS = {
    "A.lean": read_source,
    "keys.toml": lambda path: load_keymap(str(path)),
    "table.json": load_abbreviations,
    "prover.md": lambda path: system_prompt(Settings(prompt=str(path.parent)), "prover", None, ()),
    "lakefile.toml": lambda path: open_folder(path.parent),
}


def huge(path):
    path.touch()
    os.truncate(path, 1 << 36)


@pytest.mark.timeout(60)
@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "not a regular file"),
        (lambda path: path.symlink_to("/dev/zero"), "not a regular file"),
        (os.mkdir, "Is a directory"),
        (huge, "larger than the limit"),
    ],
)
def test_a_file_that_is_no_text(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(BadInput, match=f"{name}.*{cause}"):
        READERS[name](tmp_path / name)


@pytest.mark.parametrize(("name", "form"), [("keys.toml", "extends = {}"), ("table.json", '{{"a": {}}}')])
@pytest.mark.parametrize(
    ("value", "cause"), [("[" * 9999 + "]" * 9999, "too deeply"), ("9" * 9999, "above the limit")], ids=["deep", "long"]
)
def test_a_table_with_a_value_out_of_bounds(tmp_path, name, form, value, cause):
    (tmp_path / name).write_text(form.format(value))
    with pytest.raises(BadInput, match=cause):
        READERS[name](tmp_path / name)


def test_a_pipe_as_the_file_to_prove(tmp_path):
    os.mkfifo(tmp_path / "A.lean")
    done = coprover("prove", "A.lean", cwd=tmp_path)
    assert (done.returncode, "not a regular file" in done.stderr) == (2, True)
