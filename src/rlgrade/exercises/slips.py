"""Telling an author where in their own files something went wrong."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rlbase.errors import GraderError, UsageError


@dataclass(frozen=True)
class SourceLocation:
    """A line in an author's file."""

    file: str
    line: int

    @classmethod
    def of(cls, function: Callable[..., Any]) -> Self:
        """Return where a function's definition starts, which is at its first decorator."""
        return cls(function.__code__.co_filename, function.__code__.co_firstlineno)

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"


class AuthorError(UsageError):
    """A fault in a course's own files. The message starts with their file and line."""

    def __init__(self, location: SourceLocation, problem: str) -> None:
        super().__init__(f"{location}: {problem}")
        self.location, self.problem = location, problem

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.location, self.problem)


@contextmanager
def blaming_author(folder: Path, context: str = "") -> Iterator[None]:
    """Turn an exception that passed through a file in `folder` into an AuthorError at the innermost such line."""
    try:
        yield
    except (UsageError, GraderError):
        raise
    except Exception as error:
        location = innermost_location(error, folder)
        if location is None:
            raise
        text = error.msg if isinstance(error, SyntaxError) else str(error)
        raise AuthorError(location, f"{type(error).__name__}: {text}{context}") from error


def innermost_location(error: BaseException, folder: Path) -> SourceLocation | None:
    """Return the last line in `folder` that an exception passed through, if there is one."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
    inside = [SourceLocation(file, line or 1) for file, line in places if Path(file).is_relative_to(folder)]
    return inside[-1] if inside else None
