"""Searching the web through Tavily, where the person has turned that on."""

from typing import Annotated

from pydantic import Field, ValidationError

from coprover.agent.models.providers import setting
from coprover.agent.settings.checks import WEB_KEY
from coprover.agent.text.excerpts import cut_end
from coprover.agent.tools.definition import ToolError, tool
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.record import Record

SECONDS = 30
PAGES = 5


class WebHit(Record):
    title: str
    url: str
    content: str


class Pages(Record):
    results: list[WebHit]


@tool(group="web")
async def web_search(bench: Workbench, query: Annotated[str, Field(max_length=400)]) -> str:
    """Searches the web, for the mathematics behind a proof."""
    import httpx2

    settings = bench.state.settings
    if not settings.web_search:
        raise ToolError("Web search is off.")
    headers, body = {"Authorization": f"Bearer {setting(WEB_KEY)}"}, {"query": query, "max_results": PAGES}
    try:
        async with httpx2.AsyncClient(timeout=SECONDS) as client:
            response = await client.post(settings.tavily_url, headers=headers, json=body)
        pages = Pages.model_validate_json(response.raise_for_status().content).results
    except httpx2.HTTPStatusError as error:
        raise ToolError(f"Web search is unavailable (HTTP {error.response.status_code}).") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValidationError) as error:
        raise ToolError(f"Web search is unavailable ({type(error).__name__}).") from None
    return "\n\n".join(cut_end(f"{page.title}\n{page.url}\n{page.content}", 1_100) for page in pages) or "No hits."
