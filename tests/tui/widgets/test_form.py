from coprover.agent.models.conversation import ToolSpec
from coprover.tui.pages import console
from tests.tui import recorded
from tests.tui.cockpit import watching

PROPERTIES = {
    "pattern": {"type": "string"},
    "left_out": {"type": "string"},
    "emptied": {"type": "string"},
    "exact": {"type": "boolean"},
    "count": {"type": "integer"},
    "primes": {"type": "array", "items": {"type": "integer"}},
    "matrix": {"type": "array", "items": {"type": "array", "items": {"type": "integer"}}},
    "needed": {"type": "string"},
}


async def test_each_field_gives_a_value_of_its_type(tmp_path, monkeypatch):
    spec = ToolSpec(name="odd", description="[b]Odd.", parameters={"properties": PROPERTIES, "required": ["needed"]})
    monkeypatch.setattr(console, "_all_specs", lambda _: [spec])
    async with watching(recorded.stopped(tmp_path).look().run) as screen:
        await screen.press("!")
        await screen.sees("[b]Odd.")
        for text in ("\\bfoo", "", '""', "Yes", "many", "2", "3", "", "[[1]]"):
            await screen.press("tab", *text)
        assert screen.app.screen.query_one("Form").value == {
            "pattern": "\\bfoo",
            "emptied": "",
            "exact": True,
            "count": "many",
            "primes": [2, 3],
            "matrix": [[1]],
            "needed": "",
        }
