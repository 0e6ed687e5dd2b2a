"""The base of every value that is stored in a journal or sent over a socket."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    # Validators are built on first use, so that a short command pays only for the records it reads.
    model_config = ConfigDict(frozen=True, defer_build=True)
