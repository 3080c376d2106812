"""What each change of a value could do, and where the value is heading."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from sizewright.api.codec import StoredKey
from sizewright.api.objects import ApiModel


class Harm(StrEnum):
    NONE = "None"
    CROWDS = "Crowds"
    MULTIPLIES = "Multiplies"
    STALLS = "Stalls"
    KILLS = "Kills"


class Step(ApiModel):
    """A value that the advice changes, or will change later."""

    value: StoredKey
    """The name of the value."""
    harm: Harm
    """What this change could do: None, Crowds on a full node, Multiplies the pods, Stalls them, or Kills them."""
    heading: Annotated[str, Field(pattern=r"^[0-9a-zA-Z.%]+$")] | None = None
    """What usage asks for, where this step stops short of it."""
