"""A tool is a function. Its parameters are the model's arguments, and its docstring is what the model reads."""

import inspect
import json
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, get_type_hints, overload

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model, model_validator

from coprover.agent.models.conversation import Fault, ToolSpec
from coprover.agent.system.blocking import in_thread
from coprover.agent.text.excerpts import cut_end
from coprover.agent.workspace.workbench import Workbench

Line = Annotated[int, Field(ge=1)]
FirstLine = Annotated[int, Field(ge=0)]
_UNSAID = ("title", "default", "minimum", "maximum", "maxLength", "maxItems", "additionalProperties")


class ToolError(Exception):
    """The call did nothing. The message tells the model why."""

    def __init__(self, message: str, fault: Fault = "other") -> None:
        super().__init__(message)
        self.fault = fault


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        """Models and MCP clients write null for an argument that they mean to leave out."""
        if not isinstance(given, dict):
            return {} if given is None else given
        return {name: value for name, value in given.items() if value is not None}


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Any]
    group: str = ""
    """Its name in `--tools`, beside its own."""
    limit: int = 6_000
    """The most characters of an answer."""
    writes: bool = False
    """It changes the working file, and so waits while the person edits."""
    assist: str | None = None
    """The help of `--assist` without which it is not offered."""
    assisted: Mapping[str, str] = field(default_factory=dict)
    """The parameters that are there only with some help of `--assist`, each with its name."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def spec(self) -> ToolSpec:
        if not re.fullmatch(r"[A-Za-z0-9_]{1,64}", self.name) or not self.function.__doc__:
            raise TypeError("a tool needs a name of at most 64 ASCII characters, and a docstring")
        schema = self._arguments.model_json_schema()
        properties = {name: _plain(kind, schema.get("$defs", {})) for name, kind in schema["properties"].items()}
        parameters = {"type": "object", "properties": properties}
        parameters |= {"required": schema["required"]} if "required" in schema else {}
        return ToolSpec(name=self.name, description=" ".join(self.function.__doc__.split()), parameters=parameters)

    def spec_with(self, assist: Collection[str]) -> ToolSpec:
        given = self.spec.parameters["properties"].items()
        properties = {name: kind for name, kind in given if name not in self.assisted or self.assisted[name] in assist}
        return self.spec.model_copy(update={"parameters": self.spec.parameters | {"properties": properties}})

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        """The function itself, so that its author can call and test it."""
        return self.function(*arguments, **named)

    async def answer(self, bench: Workbench, arguments: str) -> str:
        """A function that is no coroutine runs in a thread, so that the run stays steerable."""
        offered = self.spec_with(bench.assist).parameters["properties"]
        try:
            parsed = self._arguments.model_validate_json(arguments.strip() or "{}")
            for name in sorted(self.assisted.keys() - offered.keys()):
                if f"the_{name}" in parsed.model_fields_set:
                    raise ToolError(f"Bad arguments. In this run, the tool takes no `{name}`.", "bad call")
        except ValidationError as invalid:
            problems = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'JSON'}: {e['msg']}" for e in invalid.errors())
            expected = {name: kind.get("type") for name, kind in offered.items()}
            raise ToolError(f"Bad arguments. {problems}. The tool takes {json.dumps(expected)}.", "bad call") from None
        given = {
            name: bench if kind is Workbench else getattr(parsed, f"the_{name}") for name, kind in self._types.items()
        }
        is_async = inspect.iscoroutinefunction(self.function)
        result = await (self.function(**given) if is_async else in_thread(lambda: self.function(**given)))
        return cut_end(str(result).encode(errors="replace").decode(), self.limit)

    @cached_property
    def _types(self) -> dict[str, Any]:
        hints = get_type_hints(self.function, include_extras=True)
        return {name: hints.get(name, str) for name in inspect.signature(self.function).parameters}

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        # Under its own name, a parameter such as `json` or `copy` would hide a method of the model.
        fields: dict[str, Any] = {
            f"the_{name}": (
                self._types[name],
                Field(... if given.default is given.empty else given.default, alias=name),
            )
            for name, given in inspect.signature(self.function).parameters.items()
            if self._types[name] is not Workbench
        }
        return create_model(self.name, __base__=Arguments, **fields)


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(
    *, group: str = ..., limit: int = ..., writes: bool = ..., assist: str = ..., assisted: Mapping[str, str] = ...
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Makes a function a tool, with the options that `Tool` describes. A `Workbench` parameter gets the run's."""
    return Tool(function) if function else lambda function: Tool(function, **options)


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """A schema without references and `anyOf`, which some providers refuse, and without what only costs tokens."""
    kind: dict[str, Any] = next((option for option in schema.get("anyOf", ()) if option.get("type") != "null"), {})
    merged = {**definitions.get((kind or schema).get("$ref", "").rpartition("/")[2], {}), **kind, **schema}
    plain = {key: value for key, value in merged.items() if key not in (*_UNSAID, "anyOf", "$ref")}
    if "items" in plain:
        plain["items"] = _plain(plain["items"], definitions)
    if "properties" in plain:
        plain["properties"] = {name: _plain(inner, definitions) for name, inner in plain["properties"].items()}
    return dict(sorted(plain.items(), key=lambda item: item[0] != "type"))
