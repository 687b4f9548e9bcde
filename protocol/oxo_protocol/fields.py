"""The base classes of messages, and the types that put bounds on their fields."""

from typing import Annotated

import msgspec
from msgspec import Meta

Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Integer = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Offset = Annotated[int, Meta(ge=0, le=2**31)]
Score = Annotated[float, Meta(ge=0, le=1)]
Word = Annotated[str, Meta(max_length=256)]
Words = Annotated[list[Word], Meta(max_length=256)]
Text = Annotated[str, Meta(max_length=4096)]
OptionValue = bool | Integer | float | Text


class Part(msgspec.Struct, frozen=True, omit_defaults=True):
    """A JSON object inside a message. A field that has its default value is left out."""


class Message(Part, frozen=True, tag_field="type", tag=str.lower):
    """A JSON object on a line of its own. Its `type` is the class's name in lower case."""
