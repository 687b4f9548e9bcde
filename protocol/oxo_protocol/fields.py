"""What messages are made of. A field with a default is left out of the JSON when it has it."""

from typing import Annotated

import msgspec
from msgspec import Meta

Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Integer = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Offset = Annotated[int, Meta(ge=0, le=2**31)]
Word = Annotated[str, Meta(max_length=256)]
Words = Annotated[list[Word], Meta(max_length=256)]
OptionValue = bool | Integer | Annotated[str, Meta(max_length=4096)]


class Part(msgspec.Struct, frozen=True, omit_defaults=True):
    pass


class Message(Part, frozen=True, tag_field="type", tag=str.lower):
    pass
