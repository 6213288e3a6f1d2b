"""Parsing a result in its declared format, keeping where each scalar lies in the raw text."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import yaml

from provenance.core import jsonio
from provenance.core.jsonio import MAX_DEPTH, Json

Place = tuple[int, int]

_MOST_NODES = 1_000_000
_JSON_SCALAR = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\w.+-]++')
_PYTHON_TOKEN = re.compile(r"""(?P<scalar>"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|[\w.+-]++)|\S""")
_PYTHON_ESCAPES = re.compile(r"""(?:[^\\]++|\\[\\'"abfnrtvxuU0])*+""")
_PYTHON_WORDS = {"None": "null", "True": "true", "False": "false", "(": "[", ")": "]"}
_YAML_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]{1,99}(?:e[-+]?[0-9]{1,2})?)?")
_LINE = re.compile(r"[^\s\ufeff](?:[^\r\n]*\S)?")
_YAML_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Unreadable(Exception):
    pass


class Parsed(NamedTuple):
    data: Json
    places: Iterable[Place]
    """Of each key and scalar, in the order of the text."""


def parse(text: str, format_name: str) -> Parsed:
    try:
        return _PARSERS[format_name](text)
    except (jsonio.InvalidJson, yaml.YAMLError, ValueError, SyntaxError) as error:
        raise Unreadable from error


def _inside_quotes(text: str, start: int, end: int) -> Place:
    return (start + 1, end - 1) if end - start > 1 and text[start] in "\"'" else (start, end)


def _check_size(nodes: int) -> None:
    if nodes > _MOST_NODES:
        raise Unreadable


def _json(text: str) -> Parsed:
    _check_size(text.count(",") + text.count("[") + text.count("{"))
    places = (_inside_quotes(text, *scalar.span()) for scalar in _JSON_SCALAR.finditer(text))
    return Parsed(jsonio.loads(text.removeprefix("\ufeff")), places)


def _python(text: str) -> Parsed:
    """Rewritten as JSON token by token, since a syntax tree takes a hundred times the text's size."""
    written: list[str] = []
    places = []
    for token in _PYTHON_TOKEN.finditer(text, text.startswith("\ufeff")):
        _check_size(len(written) // 2)
        if token["scalar"]:
            places.append(_inside_quotes(text, *token.span()))
        elif token[0] not in "[]{}(),:":
            raise Unreadable
        elif token[0] in ")]}" and written[-1:] == [","]:
            written.pop()
        elif token[0] == ":" and written and _NUMBER.fullmatch(written[-1]):
            written[-1] = f'"{written[-1]}"'
        written.append(_as_json(token[0]))
    return Parsed(jsonio.loads(" ".join(written)), places)


def _as_json(token: str) -> str:
    if token[0] not in "\"'":
        return _PYTHON_WORDS.get(token, token)
    if "\\" not in token:
        return json.dumps(token[1:-1])
    if not _PYTHON_ESCAPES.fullmatch(token):
        raise Unreadable
    return json.dumps(ast.literal_eval(token))


def _lines(text: str) -> Parsed:
    _check_size(text.count("\n") + text.count("\r"))
    places = [line.span() for line in _LINE.finditer(text)]
    return Parsed([text[start:end] for start, end in places], places)


class _Yaml:
    """Built from events, so no tag is run and no alias is expanded: an alias reads as null."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._shift = int(text.startswith("\ufeff"))
        self._events: Iterator[yaml.Event] = yaml.parse(text[self._shift :], _YAML_LOADER)
        self._nodes = 0
        self._places: list[Place] = []

    def parsed(self) -> Parsed:
        next(self._events)
        if not isinstance(next(self._events), yaml.DocumentStartEvent):
            raise Unreadable
        data = self._node(next(self._events), 0)
        next(self._events)
        if not isinstance(next(self._events), yaml.StreamEndEvent):
            raise Unreadable
        jsonio.check_shape(data)
        return Parsed(data, self._places)

    def _node(self, event: yaml.Event, depth: int) -> Json:
        self._nodes += 1
        _check_size(self._nodes)
        if depth > MAX_DEPTH:
            raise Unreadable
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._node(item, depth + 1) for item in self._members()]
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(depth + 1)
        self._keep_place(event)
        if not isinstance(event, yaml.ScalarEvent):
            return None
        if event.style or event.tag:
            return event.value
        if _NUMBER.fullmatch(event.value):
            return json.loads(event.value)
        return _YAML_WORDS.get(event.value.lower(), event.value)

    def _mapping(self, depth: int) -> Json:
        mapping = {}
        for key in self._members():
            if not isinstance(key, yaml.ScalarEvent) or key.value in mapping:
                raise Unreadable
            self._keep_place(key)
            mapping[key.value] = self._node(next(self._events), depth)
        return mapping

    def _members(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _keep_place(self, event: yaml.Event) -> None:
        start, end = (mark.index + self._shift if mark else 0 for mark in (event.start_mark, event.end_mark))
        self._places.append(_inside_quotes(self._text, start, end))


_PARSERS: dict[str, Callable[[str], Parsed]] = {
    "json": _json,
    "python": _python,
    "lines": _lines,
    "yaml": lambda text: _Yaml(text).parsed(),
}
