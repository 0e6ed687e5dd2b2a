import re
from pathlib import Path

import pytest
from textual.widgets import TextArea

import coprover.tui
from coprover.keymaps.actions import ACTIONS, Mode
from coprover.keymaps.keymap import SHIPPED, load_keymap
from coprover.lean.errors import BadInput

OWN = '# Mine\nextends = "vim"\n\npause = ["ctrl+g", "f11"]\nquit = "Q"\n'


def load(folder, source, **options):
    (folder / "keys.toml").write_text(source, **{"encoding": "utf-8"} | options)
    return load_keymap(str(folder / "keys.toml"))


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_keymap_covers_the_registry(name):
    keymap = load_keymap(name)
    assert keymap.keys.keys() == ACTIONS.keys()
    for action, mode in (("save", Mode.EDIT), ("cancel", Mode.EDIT), ("pause", Mode.EDIT), ("quit", Mode.WATCH)):
        assert keymap.action_for(keymap.keys_for(action, mode)[0], mode) == action


def test_every_action_is_served():
    source = "".join(path.read_text(encoding="utf-8") for path in Path(coprover.tui.__file__).parent.rglob("*.py"))
    served = {*re.findall(r"action_(\w+)", source), *(name.removeprefix("action_") for name in dir(TextArea))}
    assert ACTIONS.keys() - served == set()


@pytest.mark.parametrize("saved", [{}, {"newline": "\r\n"}, {"encoding": "utf-8-sig"}])
def test_a_users_keymap_rebinds_and_inherits(tmp_path, saved):
    keymap = load(tmp_path, OWN, **saved)
    assert [keymap.action_for(key, Mode.WATCH) for key in ("ctrl+g", "p", "Q", "j")] == [
        "pause",
        None,
        "quit",
        "cursor_down",
    ]
    assert keymap.action_for("Q", Mode.EDIT) is None


def test_an_accent_may_be_saved_apart_from_its_letter(tmp_path):
    assert load(tmp_path, 'hint = "e\u0301"\n').action_for("\xe9", Mode.WATCH) == "hint"


def test_a_keymap_keeps_a_key_that_a_newer_action_has_by_default(tmp_path):
    keymap = load(tmp_path, 'timeline = "D"\n')
    assert (keymap.action_for("D", Mode.WATCH), keymap.keys["definition"]) == ("timeline", ("f12",))


def test_two_actions_can_trade_keys(tmp_path):
    keymap = load(tmp_path, 'pause = "c"\ncontinue = "p"\n')
    assert (keymap.action_for("c", Mode.WATCH), keymap.action_for("p", Mode.WATCH)) == ("pause", "continue")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ('puase = "f11"', "Did you mean `pause`?"),
        ('  "puase" = "f11"', "Did you mean `pause`?"),
        ('pause = "ctl+x"', "Did you mean `ctrl`?"),
        ('pause = "Ctrl+g"', "Did you mean `ctrl`?"),
        ('pause = "ctrl+G"', "never arrives"),
        ('pause = "esc"', "Did you mean `escape`?"),
        ('pause = ""', "is not a key"),
        ('pause = "ctrl+enter"', "does not get through tmux"),
        ('pause = "ctrl+m"', "as `enter`"),
        ('pause = "shift+ctrl+up"', "as `ctrl+shift+up`"),
        ('pause = "h"', "already the key of `hint`"),
        ('pause = "Q"', "already the key of `quit`"),
        ('save = "w"', "where `w` is text"),
        ("pause = 5", "in quotes"),
        ('[keys]\npause = "g"', "no sections"),
        ('extends = "nano"', "not a keymap that ships"),
        ("pause = g", "not UTF-8 TOML"),
        ('quit = "Z"', "not UTF-8 TOML"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, mistake, message, newline):
    with pytest.raises(BadInput, match=r"keys\.toml.*line 4\b") as refusal:
        load(tmp_path, f'# pause = "p"\nquit = "Q"\n\n{mistake}\n', newline=newline)
    assert message in str(refusal.value)


@pytest.mark.parametrize(("choice", "message"), [("vi", "Did you mean `vim`?"), ("gone.toml", "cannot be read")])
def test_a_keymap_that_is_not_there(choice, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        load_keymap(choice)


def test_the_manual_gives_the_real_keys(tmp_path):
    manual, keymap = (
        (Path(__file__).parents[2] / "docs/co-proving.md").read_text(encoding="utf-8"),
        load_keymap("default"),
    )
    rows = re.findall(r"^\| (`[^|]+`) \| (`[a-z_` ]+`) \|", manual, re.MULTILINE)
    assert len(rows) > 30
    for keys, actions in rows:
        for key, action in zip(keys.replace("`", "").split(), actions.replace("`", "").split(), strict=True):
            assert key in keymap.keys[action]
    assert load(tmp_path, re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1]).keys["stop"] == ()
