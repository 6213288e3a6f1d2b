"""What a tool probably does, from its name and arguments. Doubt makes it a write."""

import re
from dataclasses import dataclass

from provenance.core.authoring.definitions import Definition
from provenance.core.jsonio import JsonObject

_READS = {"count", "describe", "fetch", "find", "get", "list", "lookup", "read", "search", "show", "view"}
_CUES = {
    "add": ["add", "create"],
    "append": ["append", "add"],
    "book": ["book", "reserve"],
    "cancel": ["cancel"],
    "close": ["close"],
    "create": ["create", "add", "make"],
    "delete": ["delete", "remove"],
    "edit": ["edit", "change", "fix"],
    "invite": ["invite"],
    "merge": ["merge"],
    "move": ["move", "rename"],
    "pay": ["pay"],
    "post": ["post", "publish"],
    "refund": ["refund"],
    "remove": ["remove", "delete"],
    "reply": ["reply", "answer"],
    "save": ["save"],
    "schedule": ["schedule"],
    "send": ["send", "forward", "reply"],
    "set": ["set", "change"],
    "share": ["share"],
    "transfer": ["transfer", "pay"],
    "update": ["update", "change"],
    "upload": ["upload"],
    "write": ["write", "save"],
}
_GRAVE = {
    *("delete", "deploy", "destroy", "drop", "eval", "exec", "execute", "grant", "merge", "pay", "purge"),
    *("refund", "remove", "reset", "revoke", "run", "transfer", "bash", "shell"),
}
_MORE_THAN_A_READ = {*_CUES, *_GRAVE, "and", "or", "then", "mark", "replace"}
_CODE = {"cmd", "code", "command", "script", "sql"}
_GRAVE_ARGUMENTS = {*_CODE, "amount", "password"}
_TEXT = {"body", "comment", "content", "description", "message", "note", "subject", "text", "title"}
_ARGUMENT = re.compile(r"[A-Za-z0-9_-]{1,128}")


@dataclass(frozen=True)
class Guess:
    name: str
    reads: bool
    grave: bool
    """Its effect may be hard to undo."""
    data: str
    """A name for what it works on, shared by `get_note` and `save_note`."""
    addresses: list[str]
    """Recipient templates."""
    roles: dict[str, str]
    cues: list[str]


def guess(tool: Definition) -> Guess:
    words = _words(tool.name)
    arguments = {name: schema for name, schema in tool.arguments.items() if _ARGUMENT.fullmatch(name)}
    argument_words = {word for name in arguments for word in _words(name)}
    # A server's hints can only make the draft stricter.
    destructive = tool.hints.get("destructiveHint") is True
    writes = destructive or tool.hints.get("readOnlyHint") is False or _CODE & set(arguments)
    reads = bool(_READS & set(words[:2])) and not _MORE_THAN_A_READ & set(words) and not writes
    filters = {name: _filter(words, name, schema) for name, schema in arguments.items()}
    filters = {name: kind for name, kind in filters.items() if kind == "host" or (kind and not reads)}
    nouns = [word.removesuffix("s") or word for word in words if word not in {*_READS, *_CUES}]
    return Guess(
        name=tool.name,
        reads=reads,
        grave=not reads and bool(destructive or _GRAVE & set(words) or _GRAVE_ARGUMENTS & argument_words),
        data=f"data:{'_'.join(nouns or words)}",
        addresses=[f"{kind}:{{args.{name}|{kind}}}" for name, kind in filters.items()],
        roles={name: _role(name) for name in (filters if reads else arguments)},
        cues=next((_CUES[word] for word in words if word in _CUES), []),
    )


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)] or ["tool"]


def _filter(tool_words: list[str], name: str, schema: JsonObject) -> str | None:
    items = schema.get("items")
    leaf = items if isinstance(items, dict) else schema
    if leaf.get("type", "string") not in ("string", ["string", "null"]):
        return None
    last = _words(name)[-1].removesuffix("s")
    if leaf.get("format") in ("uri", "url") or last == "url":
        return "host"
    mails = any(word.endswith("mail") for word in tool_words) and last in ("to", "cc", "bcc", "recipient")
    return "email" if leaf.get("format") == "email" or last == "email" or mails else None


def _role(name: str) -> str:
    return "content" if name.lower() in _TEXT else "target"
