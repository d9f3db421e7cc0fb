"""A hash of the code that a stage runs, blind to comments, docstrings and layout."""

import ast
import hashlib
import json
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from bandsift.files import write_text
from bandsift.locations import PACKAGE
from bandsift.planning.stamps import STATE


@cache
def hash_code(modules: tuple[str, ...]) -> str:
    """One hash over the modules and every module of this package that they import."""
    digests = sorted(_read(module)[0] for module in reachable(modules))
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def reachable(modules: Iterable[str]) -> set[str]:
    found: set[str] = set()
    waiting = list(modules)
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            waiting += _read(module)[1]
    return found


def _source_of(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's digest, and the modules of this package that it imports."""
    source = _source_of(module).read_bytes()
    # Parsing every module would add half a second to each start.
    memo = STATE / "code" / hashlib.sha256(source + Path(__file__).read_bytes()).hexdigest()
    try:
        digest, imported, check = json.loads(memo.read_bytes())
        is_sound = check == _checksum(digest, imported)
    except (OSError, ValueError, TypeError):
        is_sound = False
    if not is_sound:
        digest, imported = _parse(source)
        with suppress(OSError):
            write_text(memo, json.dumps([digest, imported, _checksum(digest, imported)]))
    return digest, [name for name in imported if _is_module(name)]


def _checksum(*parts: object) -> int:
    return zlib.crc32(repr(parts).encode())


def _parse(source: bytes) -> tuple[str, list[str]]:
    imported: list[str] = []

    # ast.dump would do, but its text differs between Python versions.
    def spell(node: object) -> str:
        if isinstance(node, list):
            return f"[{','.join(spell(item) for item in node if not _is_docstring(item))}]"
        if not isinstance(node, ast.AST):
            return repr(node)
        if isinstance(node, ast.Import):
            imported.extend(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            imported.append(str(node.module))
            imported.extend(f"{node.module}.{alias.name}" for alias in node.names)
        fields = (
            f"{name}={spell(value)}"
            for name, value in ast.iter_fields(node)
            if value not in (None, [])
        )
        return f"{type(node).__name__}({','.join(fields)})"

    digest = hashlib.sha256(spell(ast.parse(source)).encode()).hexdigest()
    return digest, [name for name in imported if name.startswith("bandsift.")]


def _is_module(name: str) -> bool:
    # By listing, since some file systems would take the class `CARS` for the module `cars`.
    return _source_of(name) in _sources()


@cache
def _sources() -> frozenset[Path]:
    return frozenset(PACKAGE.rglob("*.py"))


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
