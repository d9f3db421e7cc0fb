"""A recipe: everything but its cached inputs that decides what a job computes."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from bandsift.planning.code_hash import hash_code
from bandsift.planning.stamps import digest


@dataclass(frozen=True)
class Recipe:
    """A stage, its slice of the config, the methods it loads by name, and the files it reads."""

    stage: str
    settings: dict[str, Any] = field(default_factory=dict)
    modules: list[str] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)

    @property
    def stage_module(self) -> str:
        return f"bandsift.stages.{self.stage}"

    @cached_property
    def description(self) -> str:
        return json.dumps(self.settings, default=_identify, ensure_ascii=False)

    @cached_property
    def fingerprint(self) -> str:
        parts = [
            self.description,
            hash_code((self.stage_module, *self.modules)),
            *map(digest, self.sources),
        ]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def _identify(value: Any) -> Any:
    """What a file or a catalogue entry is, apart from where it is, so that both can move."""
    if isinstance(value, Path):
        return value.name
    checksums = {role: file.sha256 for role, file in value.files.items()}
    return {**value.model_dump(exclude=set(checksums)), **checksums}
