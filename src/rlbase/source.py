"""A Python file of the user's own, in a form that can travel to a cluster."""

import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any


@dataclass(frozen=True)
class Source:
    """A Python file of the user's own. As text, it can travel to a cluster."""

    path: str
    text: bytes

    def module(self) -> Any:
        return _imported(self)


@cache
def _imported(source: Source) -> ModuleType:
    module = ModuleType(f"rlgrade_user_{abs(hash(source))}")
    module.__file__, sys.modules[module.__name__] = source.path, module
    sys.path.append(str(Path(source.path).parent))
    exec(compile(source.text, source.path, "exec"), vars(module))
    return module
