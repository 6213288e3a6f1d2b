"""YAML that people write, read strictly and with the line of every key."""

import codecs
import re
from dataclasses import dataclass
from typing import Any

import yaml

from provenance.core.errors import ArgusError

Location = tuple[str | int, ...]
_MAX_BYTES = 2**20
_MAX_NODES = 200_000
_MAX_DEPTH = 64
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,399})")
_FLOAT = re.compile(r"[-+]?([0-9]{1,300}\.[0-9]+|[0-9]\.?[0-9]*[eE][-+]?[0-9]{1,2})")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


@dataclass(frozen=True, order=True)
class Problem:
    line: int
    message: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}"


class InvalidDocument(ArgusError):
    def __init__(self, *problems: Problem) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(map(str, self.problems)))


@dataclass(frozen=True)
class Document:
    data: Any
    lines: dict[Location, int]

    def line(self, location: Location) -> int:
        """The line of a location, or of the nearest thing around it."""
        while location not in self.lines:
            location = location[:-1]
        return self.lines[location]

    def problem(self, location: Location, message: str) -> Problem:
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
        return Problem(self.line(location), f"{path[1:]}: {message}" if path else message)


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, and with any line ending."""
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidDocument(Problem(line, "the file is not UTF-8 or UTF-16; save it as UTF-8")) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return {0: "utf-16-be", 1: "utf-16-le"}.get(data[:2].find(b"\0"), "utf-8")


def parse(source: bytes | str) -> Document:
    """Scalars follow YAML 1.2, so `no`, `on` and `010` are text. Keys are always text."""
    if len(source) > _MAX_BYTES:
        raise InvalidDocument(Problem(1, "the file is larger than 1 MiB"))
    text = decode(source if isinstance(source, bytes) else source.encode(errors="surrogatepass"))
    try:
        root = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        raise InvalidDocument(_syntax_problem(error, text)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InvalidDocument(
            Problem(line, f"the character U+{error.character:04X} is not allowed")
        ) from None
    except RecursionError:
        raise InvalidDocument(Problem(1, "the file is nested too deeply")) from None
    if root is None:
        raise InvalidDocument(Problem(1, "the file is empty"))
    builder = _Builder()
    return Document(builder.value(root, ()), builder.lines)


def _syntax_problem(error: yaml.MarkedYAMLError, text: str) -> Problem:
    mark = error.problem_mark or error.context_mark
    line = mark.line + 1 if mark else 1
    if mark and text[mark.index : mark.index + 1] == "\t":
        return Problem(line, "YAML does not allow a tab here; use spaces")
    if "alias" in f"{error.context} {error.problem}":
        return Problem(line, f"{error.problem}; a pattern that starts with * needs quotes")
    return Problem(line, ": ".join(filter(None, [error.context, error.problem])))


class _Builder:
    def __init__(self) -> None:
        self.lines: dict[Location, int] = {}
        self._nodes = 0

    def value(self, node: yaml.Node, at: Location) -> Any:
        line = self.lines.setdefault(at, node.start_mark.line + 1)
        self._nodes += 1
        if self._nodes > _MAX_NODES or len(at) > _MAX_DEPTH:
            raise InvalidDocument(
                Problem(line, "the file is too large or too deep once aliases are expanded")
            )
        if not node.tag.endswith((":str", ":seq", ":map")):
            raise InvalidDocument(Problem(line, "YAML tags are not supported; quote text that starts with !"))
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, at)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*at, number)) for number, item in enumerate(node.value)]
        return self._text(node) if getattr(node, "style", None) else _plain(node.value)

    def _mapping(self, node: yaml.MappingNode, at: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key_node, item in node.value:
            line = key_node.start_mark.line + 1
            if not isinstance(key_node, yaml.ScalarNode):
                raise InvalidDocument(Problem(line, "a key must be text; a value with { needs quotes"))
            key = self._text(key_node)
            if key in own:
                first = self.lines[(*at, key)]
                raise InvalidDocument(Problem(line, f"the key '{key}' is repeated (first on line {first})"))
            self.lines[(*at, key)] = line
            own[key] = self.value(item, (*at, key))
        bases = own.pop("<<", [])
        for base in reversed(bases if isinstance(bases, list) else [bases]):
            if not isinstance(base, dict):
                raise InvalidDocument(Problem(self.lines[(*at, "<<")], "'<<' merges mappings only"))
            merged |= base
        return merged | own

    @staticmethod
    def _text(node: yaml.Node) -> str:
        try:
            return str(node.value.encode("utf-16", "surrogatepass").decode("utf-16"))
        except UnicodeDecodeError:
            raise InvalidDocument(
                Problem(node.start_mark.line + 1, "an escape is a lone surrogate")
            ) from None


def _plain(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text
