"""A call that the model meant is run, in whatever shape the server delivers it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coprover.agent.models.call_pieces import CallAssembler
from coprover.agent.models.conversation import ToolSpec
from tests.scripted import APIS, call, events, raw_call, say

BOTH = call("lean_goal", line=1) + call("lean_goal", line=2)
EDIT = ToolSpec(
    name="edit",
    description="Edits.",
    parameters={"type": "object", "properties": {"new": {"type": "string"}, "line": {"type": "integer"}}},
)


def arguments_of(reply):
    return [json.loads(each.arguments) for each in reply.calls]


@pytest.mark.parametrize("dialect", APIS)
@pytest.mark.parametrize(
    "step",
    [BOTH.ending_with(None), BOTH.broken(cleanly=True), BOTH.broken(), BOTH.unstreamed()],
    ids=["no reason", "no ending", "dropped", "not a stream"],
)
async def test_whole_calls_run_however_the_reply_ends(talk, dialect, step):
    chat = talk(dialect, [step, say("Fine.")])
    reply = await chat.turn()
    assert (arguments_of(reply), reply.stop) == ([{"line": 1}, {"line": 2}], "end")
    assert not any(each.defect for each in reply.calls)
    assert chat.charges[0].usage.output > 5
    await chat.turn()
    assert (len(chat.sent.results), chat.retries, chat.waste) == (2, [], [])


@pytest.mark.parametrize("dialect", APIS)
@pytest.mark.parametrize("arguments", ["", '{"line": 1'])
async def test_a_call_that_broke_off_does_not_run(talk, dialect, arguments):
    chat = talk(dialect, [raw_call("lean_goal", arguments).broken(cleanly=True), say("Again.")])
    assert (await chat.turn()).text == "Again."


@pytest.mark.parametrize("dialect", ["anthropic", "compatible"])
async def test_text_needs_no_reason_if_its_stream_is_marked_complete(talk, dialect):
    chat = talk(dialect, [say("Notes.").ending_with(None).without_usage()])
    assert (await chat.turn()).text == "Notes."


@pytest.mark.parametrize("dialect", APIS)
async def test_a_reply_that_is_not_a_stream_is_charged_as_reported_or_estimated(talk, dialect):
    words = say("word " * 400).unstreamed()
    chat = talk(dialect, [words.using(uncached=70, output=7), words.without_usage()])
    assert (await chat.turn()).text == (await chat.turn()).text == words.text
    reported, estimated = (charge.usage for charge in chat.charges)
    assert (reported.input, reported.output, reported.estimated) == (70, 7, False)
    assert estimated.output > 500


@pytest.mark.parametrize("dialect", APIS)
@pytest.mark.parametrize("arguments", ['{}{"line": 1}', '{"line": 1}{"line":1}', '{"line": 1} {}', r'"{\"line\": 1}"'])
async def test_arguments_that_are_padded_repeated_or_quoted_are_mended(talk, dialect, arguments):
    chat = talk(dialect, [raw_call("lean_goal", arguments), say("Fine.")])
    assert arguments_of(await chat.turn()) == [{"line": 1}]
    await chat.turn()
    assert ("call", 'lean_goal {"line": 1}') in chat.sent.entries


async def test_arguments_that_disagree_are_not_guessed_at(talk):
    chat = talk("compatible", [raw_call("lean_goal", '{"line": 1}{"line": 2}')])
    assert (await chat.turn()).calls[0].arguments == '{"line": 1}{"line": 2}'


def piece(name=None, arguments=None, **fields):
    function = {"name": name, "arguments": arguments}
    return {"choices": [{"delta": {"tool_calls": [{"function": function, **fields}]}}]}


STREAMS = {
    "no index or id": [piece("f", '{"a": 1}'), piece("f", '{"a": 2}')],
    "objects": [piece("f", {"a": 1}, id=""), piece("f", {"a": 2}, id="")],
    "no index": [piece("f", '{"a"', id="x"), piece(None, ": 1}"), piece("f", '{"a": 2}', id="y")],
    "one id twice": [piece("f", '{"a": 1}', id="same", index=0), piece("f", '{"a": 2}', id="same", index=1)],
    "interleaved": [
        piece("f", index=0),
        piece("f", '{"a"', index=1),
        piece(None, '{"a": 1}', index=0),
        piece("", ": 2}", index=1),
    ],
    "name in every chunk": [piece("f", text, id=f"c{i}", index=i) for i in (1, 2) for text in ('{"a"', f": {i}}}", "")],
    "placeholder": [piece("f", text, id=f"c{i}", index=i) for i in (1, 2) for text in ("{}", '{"a"', f": {i}}}")],
    "all again": [piece("f", {"a": i}, id=f"c{i}", index=index) for index, i in enumerate((1, 2, 1, 2))],
    "index drifts": [
        piece("f", id="x", index=0),
        piece(None, '{"a": 1}', index=1),
        piece("f", id="y", index=1),
        piece(None, '{"a": 2}', index=0),
    ],
}


@pytest.mark.parametrize("shape", STREAMS)
async def test_calls_are_told_apart_however_they_are_streamed(talk, shape):
    end = {"choices": [{"delta": None, "finish_reason": "stop"}]}
    chat = talk("compatible", [events(*STREAMS[shape], end), say("Fine.")])
    reply = await chat.turn()
    assert [(each.name, each.arguments) for each in reply.calls] == [("f", '{"a": 1}'), ("f", '{"a": 2}')]
    await chat.turn()
    assert len(chat.sent.results) == 2


WORDS = st.text('a𝓝{}" \\\n', max_size=6)
CALLS = st.lists(st.tuples(st.sampled_from("fg"), WORDS | st.dictionaries(WORDS, WORDS, max_size=2)), max_size=3)


SHAPES = [
    (numbering, labels, quirk)
    for numbering in ("by call", "by piece", "all alike", "header only", "none")
    for labels in ("first", "every id", "every id and name", "no id")
    for quirk in ("none", "placeholder", "repeated", "repeated with its label", "cumulative")
]


@pytest.mark.parametrize(("numbering", "labels", "quirk"), SHAPES)
@settings(max_examples=25)
@given(calls=CALLS, data=st.data())
@pytest.mark.long
def test_the_assembler_gives_back_the_calls_that_were_cut_up(numbering, labels, quirk, calls, data):
    meant = [(name, json.dumps({"n": n, "v": value}, ensure_ascii=False)) for n, (name, value) in enumerate(calls)]
    assembler, sent = CallAssembler(), 0
    for number, (name, text) in enumerate(meant):
        ends = [*sorted(data.draw(st.sets(st.integers(0, len(text) - 1), max_size=4))), len(text)]
        starts = [0] * len(ends) if quirk == "cumulative" else [0, *ends]
        pieces = [text[start:end] for start, end in zip(starts, ends, strict=False)]
        if quirk == "placeholder":
            pieces.insert(0, "{}")
        elif quirk.startswith("repeated"):
            pieces.append(text)
        for place, part in enumerate(pieces):
            header = place == 0 or (quirk == "repeated with its label" and place == len(pieces) - 1)
            index = {"by call": number, "by piece": sent, "all alike": 0, "header only": number if header else 0}
            has_id = labels.startswith("every") or (header and labels == "first")
            has_name = header or labels == "every id and name"
            assembler.add(index.get(numbering), f"id{number}" if has_id else "", name if has_name else "", part)
            sent += 1
    assert [(each.name, each.arguments) for each in assembler.calls()] == meant


CODE = "  exact ⟨1, {a}⟩\n  <;> simp"
JSON = json.dumps({"new": CODE, "line": 3})
NAMED = f'{{"name": "edit", "arguments": {JSON}}}'
TAGGED = f"<function=edit>\n<parameter=new>\n{CODE}\n</parameter>\n<parameter=line>\n3\n</parameter>\n</function>"
WRITTEN = {
    "bare": NAMED,
    "hermes": f"<tool_call>\n{NAMED}\n</tool_call>",
    "fenced": f"```json\n{NAMED}\n```",
    "raw line break": NAMED.replace("\\n", "\n"),
    "llama": f'<|python_tag|>{{"type": "function", "name": "edit", "parameters": {JSON}}}',
    "as the API": json.dumps({"tool_calls": [{"function": {"name": "edit", "arguments": JSON}}]}),
    "mistral": f"[TOOL_CALLS][{NAMED}]",
    "newer mistral": f"[TOOL_CALLS]edit[ARGS]{JSON}",
    "qwen": f"<tool_call>\n{TAGGED}\n</tool_call>",
    "qwen unopened": f"{TAGGED}\n</tool_call>",
    "invoke": f'<invoke name="edit"><parameter name="new">{CODE}</parameter>'
    '<parameter name="line">3</parameter></invoke>',
    "glm": f"<tool_call>edit\n<arg_key>new</arg_key><arg_value>{CODE}</arg_value>"
    "<arg_key>line</arg_key><arg_value>3</arg_value></tool_call>",
    "kimi": f"<|tool_call_begin|>functions.edit:0<|tool_call_argument_begin|>{JSON}<|tool_call_end|>",
    "applied": f"edit({JSON})",
}


@pytest.mark.parametrize(("dialect", "shape"), [*(("ollama", s) for s in WRITTEN), *((api, "qwen") for api in APIS)])
async def test_calls_written_as_text_run_and_go_back_as_calls(talk, dialect, shape):
    chat = talk(dialect, [say(f"I shall edit.\n{WRITTEN[shape]}\n{WRITTEN[shape]}"), say("Fine.")])
    chat.tools = [EDIT]
    reply = await chat.turn()
    assert (reply.text, arguments_of(reply)) == ("I shall edit.", [{"new": CODE, "line": 3}] * 2)
    await chat.turn()
    assert [kind for kind, _ in chat.sent.entries[2:]] == ["said", "call", "call", "result", "result"]


@pytest.mark.parametrize(
    "step",
    [
        say(f"I could call edit({JSON}), or send {NAMED}."),
        say(f"<think>\n{NAMED}\n</think>No."),
        say("Next comes <code>edit</code>."),
        say(NAMED.replace("edit", "delete")),
        say(TAGGED.removesuffix("</function>")),
        say(NAMED).cut_off(),
        say('\n{"a": ' * 20_000),
    ],
    ids=["in a sentence", "in thinking", "named", "no such tool", "unfinished", "cut off", "deep"],
)
async def test_text_that_is_no_call_stays_text(talk, step):
    chat = talk("compatible", [step])
    chat.tools = [EDIT]
    reply = await chat.turn()
    assert (reply.text, reply.calls) == (step.text, ())
