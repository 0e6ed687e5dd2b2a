"""A tool is a pydantic model of its arguments and a function. The function's docstring is what the model reads."""

import inspect
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, TypeVar

from pydantic import ConfigDict, Field, ValidationError, model_validator

from coprover.agent.conversation import ToolSpec
from coprover.agent.excerpts import cut_end
from coprover.agent.workbench import Workbench
from coprover.lean.record import Record

Line = Annotated[int, Field(ge=1)]


class ToolError(Exception):
    """The call did nothing. The message tells the model why."""


class Arguments(Record):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        """Models and MCP clients write null for an argument that they mean to leave out."""
        if not isinstance(given, dict):
            return {} if given is None else given
        return {name: value for name, value in given.items() if value is not None}


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class Tool:
    function: Callable[[Workbench, Any], Awaitable[str]]
    arguments: type[Arguments]
    limit: int
    writes: bool

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def spec(self) -> ToolSpec:
        schema = self.arguments.model_json_schema()
        properties = {name: _plain(field) for name, field in schema["properties"].items()}
        parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
        description = " ".join((inspect.getdoc(self.function) or "").split())
        return ToolSpec(name=self.name, description=description, parameters=parameters)

    async def __call__(self, bench: Workbench, arguments: str) -> str:
        try:
            parsed = self.arguments.model_validate_json(arguments.strip() or "{}")
        except ValidationError as invalid:
            problems = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'JSON'}: {e['msg']}" for e in invalid.errors())
            expected = json.dumps({name: field["type"] for name, field in self.spec.parameters["properties"].items()})
            raise ToolError(f"Bad arguments. {problems}. The tool takes {expected}.") from None
        return cut_end(await self.function(bench, parsed), self.limit)


def tool(limit: int = 6_000, writes: bool = False) -> Callable[[Callable[[Workbench, A], Awaitable[str]]], Tool]:
    """`limit` is the most characters of a reply. A tool that `writes` waits while the person edits."""

    def define(function: Callable[[Workbench, A], Awaitable[str]]) -> Tool:
        arguments = list(inspect.signature(function).parameters.values())[1].annotation
        return Tool(function, arguments, limit, writes)

    return define


def _plain(field: dict[str, Any]) -> dict[str, Any]:
    """Some providers refuse `anyOf`, and titles only cost tokens. An optional argument is simply not required."""
    kind = next((option for option in field.get("anyOf", ()) if option["type"] != "null"), field)
    return {"type": kind["type"], **({"description": field["description"]} if "description" in field else {})}
