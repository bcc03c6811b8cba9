"""What stored formats share: a version, text that is safe to show, and plain words for a file's faults."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

TEXT_LIMIT = 8000


_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Return `text` cut to TEXT_LIMIT, with control characters and lone surrogates replaced by U+FFFD.

    The result cannot send commands to a terminal, and can always be encoded as UTF-8.
    """
    if len(text) > TEXT_LIMIT:
        text = text[: TEXT_LIMIT - 6] + " [cut]"
    return text if text.isprintable() else _UNPRINTABLE.sub("\ufffd", text)


# A field of a model that may hold a user's text, and so is made printable.
Text = Annotated[str, BeforeValidator(lambda value: printable(value) if isinstance(value, str) else value)]


def explain(error: ValidationError, prefix: str = "") -> str:
    """Return the first three validation errors as one line, each after the key that it is about."""
    complaints = []
    for complaint in error.errors()[:3]:
        place = prefix + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in complaint["loc"])
        text = re.sub("^Value error, | or instance of .*| after validation", "", complaint["msg"])
        text = {"missing": "is missing", "extra_forbidden": "is not a known key"}.get(complaint["type"], text)
        complaints.append(f"{place.lstrip('.')}: {text}" if place else text)
    return "; ".join(complaints)


class Versioned(BaseModel):
    """The base of a stored format that is at version 1. The file holds the version under the key `schema`."""

    model_config = ConfigDict(serialize_by_alias=True)
    version: Literal[1] = Field(default=1, alias="schema")
