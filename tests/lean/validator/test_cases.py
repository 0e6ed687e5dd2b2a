"""The cases that `coprover doctor --self-test` runs."""

import pytest

from coprover.lean.validator.self_test import groups, run_group

GROUPS = groups()


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group.case[0].name)
async def test_each_case_gets_its_verdict(lean, group):
    reports = []
    await run_group(lean, group, lambda *report: reports.append(report))
    assert {name for name, _, _ in reports} == {case.name for case in group.case}
    assert [f"{name}: {detail}" for name, passed, detail in reports if not passed] == []


def test_names_are_unique():
    names = [case.name for group in GROUPS for case in group.case]
    assert len(set(names)) == len(names)
