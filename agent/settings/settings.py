"""The values of all settings, validated, and the rules for changing one."""

import difflib
import re
from collections.abc import Iterable
from typing import Any, Self

from pydantic import ConfigDict, ValidationError, ValidationInfo, field_validator

from coprover.agent.models.base import Effort, ModelChoice, Price
from coprover.agent.settings.declarations import RULES, Declared, named
from coprover.lean.errors import BadInput
from coprover.lean.record import Record
from coprover.lean.text.files import flaw
from coprover.lean.validator.records import Task

PROPOSE = "propose_proof"


def nearest(word: str, choices: Iterable[str]) -> str:
    """The end of an error message about `word`."""
    known = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold(), known, n=1, cutoff=0.5)
    return f"Did you mean `{known[close[0]]}`?" if close else f"The choices are: {', '.join(known.values())}."


class Settings(Declared, Record):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _parsed(cls, value: object, field: ValidationInfo) -> object:
        return RULES[field.field_name or ""].parse(value)

    def changed(self, changes: dict[str, Any], origin: str = "") -> Self:
        """These settings with the changes. Raises `BadInput`, which begins with `origin`."""
        for name in changes.keys() - type(self).model_fields.keys():
            raise BadInput(f"{origin}`{name}` is not a setting. {nearest(name, type(self).model_fields)}")
        _refuse_flaws(changes, origin)
        for name, value in changes.items():
            if isinstance(value, bool) and type(self).model_fields[name].annotation is not bool:
                raise BadInput(f"{origin}`{name}` cannot be {str(value).lower()}: it is not a switch.")
        if "sealed_file" in changes and str(changes["sealed_file"]) != str(self.sealed_file):
            raise BadInput(f"{origin}`sealed_file` is set only by `coprover batch`.")
        try:
            changed = self.model_validate(self.model_dump() | dict.fromkeys(self._outdated_by(changes)) | changes)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            problem = error["msg"].removeprefix("Value error, ").replace("Input should be", "it should be")
            if error["type"] == "literal_error":
                problem = "there is no such choice. " + nearest(str(error["input"]), re.findall("'([^']+)'", problem))
            raise BadInput(f"{origin}`{error['loc'][0]}` cannot be {error['input']!r}: {problem}") from None
        # A variable gives a number as text.
        _refuse_flaws(changed.model_dump(include=set(changes)), origin)
        return changed

    def _outdated_by(self, changes: dict[str, Any]) -> list[str]:
        """One model's price is not another's, and one provider's endpoint must never get another's key."""
        before = self.model_dump(include={"model", "reflection_model", "base_url"})
        after = before | changes
        outdated: list[str] = []
        if after["model"] != self.model:
            outdated += named(of_model=True)
            if self.model != "tactics" and provider_of(after["model"]) != provider_of(self.model):
                outdated.append("base_url")
                after["base_url"] = changes.get("base_url")
        else:
            after["base_url"] = self.base_url
        return [*outdated, "reflection_price"] if _who_reflects(after) != _who_reflects(before) else outdated

    def prover(self) -> ModelChoice:
        return ModelChoice(name=self.model, **self.model_dump(include=set(ModelChoice.model_fields)))

    def reflector(self) -> ModelChoice:
        own = {"model": self.reflection_model, "effort": self.reflection_effort, "price": self.reflection_price}
        return self.changed({name: value for name, value in own.items() if value is not None}).prover()

    def task(self, select: tuple[str, ...]) -> Task:
        return Task(select=select, assume=self.assume, allow_disproof=self.allow_disproof, strict=self.strict)


Settings.model_rebuild(_types_namespace={"Effort": Effort, "Price": Price})


def provider_of(model: object) -> str:
    return str(model).partition(":")[0]


def _who_reflects(values: dict[str, Any]) -> tuple[object, object]:
    """The model that reflects, and its endpoint."""
    model = values["reflection_model"] or values["model"]
    return model, values["base_url"] if provider_of(model) == provider_of(values["model"]) else None


def _refuse_flaws(values: dict[str, Any], origin: str) -> None:
    for name, value in values.items():
        if problem := flaw(value):
            raise BadInput(f"{origin}`{name}` {problem}.")
