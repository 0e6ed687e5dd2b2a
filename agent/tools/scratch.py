"""Running code apart from the working file."""

import re

from coprover.agent.tools.definition import Line, ToolError, tool
from coprover.agent.workspace import feedback
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.project.imports import bad_import
from coprover.lean.text.header import parse_header
from coprover.lean.text.scanner import declarations

LIMIT = 6_000


@tool(group="scratch", limit=LIMIT)
async def lean_repl_run_scratch_code(bench: Workbench, code: str, after_line: Line | None = None) -> str:
    """Checks commands, such as `#eval`, apart from the file. They come after its line after_line."""
    code = code.replace("\r\n", "\n")
    header = parse_header(code)
    if problem := await bad_import(bench.session.lean.project, header):
        raise ToolError(problem)
    snippet = bench.snippet(code, after_line)
    whole = await bench.session.scratch.run(snippet, beside=bench.session.checker)
    check = snippet.own_findings(feedback.without_noise(snippet.text, whole))
    if whole.errors and not check.diagnostics and whole.errors[0].start == (1, 1):
        raise ToolError(f"The code was not reached: {whole.errors[0].text}")
    report = feedback.render(
        code, check, bench.assist, advice=await bench.adviser.on_check(code, check), limit=LIMIT - 200
    )
    out_of_scope = _declared(bench.file.text) - _declared(snippet.text)
    if check.errors and out_of_scope.intersection(re.findall(r"[\w'!?]+", code)):
        report += "\n\nThat declaration of the working file is in scope only with a later `after_line`."
    return report


def _declared(text: str) -> set[str]:
    return {found.name.rpartition(".")[2] for found in declarations(text)}
