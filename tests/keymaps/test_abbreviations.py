import json
from collections import Counter
from pathlib import Path

import pytest

import coprover.keymaps
from coprover.keymaps.abbreviations import load_abbreviations
from coprover.lean.errors import BadInput


def test_a_prefix_takes_its_shortest_abbreviation():
    table = load_abbreviations()
    assert [table.expansion(typed) for typed in ("a", "al", "alp", "in", "inf", "-1", "zzz", "")] == [
        *"α∀α∈⊓",
        "⁻¹",
        None,
        None,
    ]
    assert table.is_finished("alpha")
    assert not table.is_finished("in")


def test_no_abbreviation_is_listed_twice():
    rows = Path(coprover.keymaps.__file__).with_name("abbreviations.txt").read_text(encoding="utf-8").split("\n")
    names = Counter(name for row in rows if not row.startswith("#") for name in row.split()[1:])
    assert [name for name, count in names.items() if count > 1] == []


def test_an_editors_table_adds_and_overrides(tmp_path):
    (path := tmp_path / "table.json").write_text(json.dumps({"to": "⟶", "qed": "∎"}), encoding="utf-8-sig")
    assert [load_abbreviations(path).expansion(name) for name in ("to", "qed", "alpha")] == [*"⟶∎α"]


@pytest.mark.parametrize(
    ("source", "message"), [("{", "line 1"), ("[]", "one JSON object"), ('{"a": 1}', "`a` must stand for a text")]
)
def test_a_bad_table_is_refused(tmp_path, source, message):
    (path := tmp_path / "table.json").write_text(source)
    with pytest.raises(BadInput, match=message):
        load_abbreviations(path)


def test_an_abbreviation_types_no_control_character(tmp_path):
    (path := tmp_path / "table.json").write_text(json.dumps({"alpha": "\x1b[2J", "to": "\u202e"}))
    assert [load_abbreviations(path).expansion(name) for name in ("alpha", "to")] == [*"α→"]
