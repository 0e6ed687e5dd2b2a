"""Running code apart from the working file."""

import re
from typing import Annotated

from pydantic import Field

from coprover.agent.tools.definition import Line, ToolError, tool
from coprover.agent.workspace import feedback
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.project.imports import bad_import
from coprover.lean.server.scratch import in_context
from coprover.lean.text.header import parse_header
from coprover.lean.text.scanner import declarations

LIMIT = 6_000


@tool(group="scratch", limit=LIMIT)
async def lean_repl_run_scratch_code(
    bench: Workbench,
    code: str,
    after_line: Annotated[
        Line | None,
        Field(
            description="Put the code after the working file's declarations up to this line, so that it can use them. "
            "If the line is within a declaration, the code goes before that one."
        ),
    ] = None,
) -> str:
    """Checks Lean commands under the working file's imports, and answers with their output, errors and goals.

    Each call starts afresh, and the working file is not touched.
    """
    code = code.replace("\r\n", "\n")
    header = parse_header(code)
    if problem := await bad_import(bench.session.lean.project, header):
        raise ToolError(problem)
    snippet = in_context(bench.file.text, code, after_line)
    whole = await bench.session.scratch.run(snippet, beside=bench.session.checker)
    check = snippet.own_findings(feedback.without_noise(snippet.text, whole))
    if whole.errors and not check.diagnostics and whole.errors[0].start == (1, 1):
        raise ToolError(f"The code was not reached: {whole.errors[0].text}")
    report = feedback.render(code, check, advice=await bench.advice(check), limit=LIMIT - 200)
    out_of_scope = _declared(bench.file.text) - _declared(snippet.text)
    if check.errors and out_of_scope.intersection(re.findall(r"[\w'!?]+", code)):
        report += "\n\nThe working file's own declarations and `open`s are in scope only with `after_line`."
    return report


def _declared(text: str) -> set[str]:
    return {found.name.rpartition(".")[2] for found in declarations(text)}
