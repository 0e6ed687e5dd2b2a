"""What every fold is."""

from pydantic import BaseModel, ConfigDict


class Folded(BaseModel):
    """A value that a checkpoint can hold."""

    model_config = ConfigDict(defer_build=True)
