"""The simple commands, assignments and redirections in a command line. Other syntax is refused."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from provenance.core.shell.tree import Source
from provenance.core.shell.words import SUBSTITUTED, Unreadable, Word, value

_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_GROUPS = {
    *("program", "list", "pipeline", "subshell", "compound_statement", "negated_command"),
    *("if_statement", "elif_clause", "else_clause", "while_statement", "do_group"),
    *("command_substitution", "process_substitution"),
}
_OPERATORS = {";", "&", "&&", "||", "|", "|&", "(", ")", "$(", "<(", ">("}
_KEYWORDS = {"!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done"}
_SIMPLE = {"command", "declaration_command", "unset_command", "test_command", "variable_assignments"}
_EXPRESSIONS = {"unary_expression", "binary_expression"}
_REDIRECTION = re.compile(r"\d?(>>|>\||>&|<&|>|<)|(&>>?)")
_QUOTED_CAT = re.compile(r""""\$\(cat <<-?['"]\w+['"]\n""")


@dataclass(frozen=True)
class Step:
    name: Word
    args: tuple[Word, ...]
    runs: bool = True
    """False for an assignment or a redirection."""


def steps(text: str) -> list[Step]:
    reader = _Reader(Source(text))
    reader.statement(reader.source.root)
    return reader.steps


def assignment(variable: str, assigned: Word) -> Step:
    if not _VARIABLE.fullmatch(variable):
        raise Unreadable("it assigns to something other than a plain variable")
    return Step(f"{variable}=", (assigned,), runs=False)


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.steps: list[Step] = []

    def statement(self, node: Node) -> None:
        if node.type in _GROUPS:
            self._sequence(self.source.parts(node, lines=True))
        elif node.type in _SIMPLE:
            self._simple(node)
        elif node.type == "variable_assignment":
            self._assignment(node)
        elif node.type == "redirected_statement":
            self._redirected(node)
        elif node.type == "for_statement":
            self._loop(node)
        else:
            raise Unreadable("it uses syntax that is not supported")

    def _sequence(self, nodes: list[Node]) -> None:
        for node in nodes:
            if node.type == "comment":
                self.source.check_comment(node)
            elif node.is_named:
                self.statement(node)
                self._check_ends_command(node)
            elif self.source.of(node) in _KEYWORDS:
                self.source.check_ends_word(node)
            elif self.source.of(node) not in _OPERATORS:
                raise Unreadable("it uses syntax that is not supported")

    def _check_ends_command(self, node: Node) -> None:
        following = self.source.text[node.end_byte :].replace("\\\n", "").lstrip(" \t")[:1]
        if node.type in (*_SIMPLE, "variable_assignment", "redirected_statement") and (
            following not in "\n;&|)#"
        ):
            raise Unreadable("the grammar and Bash would split it differently")

    def _simple(self, node: Node) -> None:
        words: list[Word] = []
        for part in self._flattened(node):
            if part.type == "variable_assignment" and not words:
                self._assignment(part)
            elif part.type.endswith("_redirect"):
                self._redirection(part)
            elif node.type == "test_command" and self.source.of(part) == "[" and not words:
                self.source.check_ends_word(part)
                words.append("[")
            else:
                words.append(self._word(part))
        if words:
            self.steps.append(Step(words[0], tuple(words[1:])))

    def _flattened(self, node: Node) -> Iterator[Node]:
        for part in self.source.parts(node):
            yield from self._flattened(part) if part.type in _EXPRESSIONS else [part]

    def _assignment(self, node: Node) -> None:
        variable, _, _ = self.source.of(node).partition("=")
        whole = self._word(node)
        self.steps.append(assignment(variable, whole and whole.partition("=")[2]))

    def _loop(self, node: Node) -> None:
        keyword, variable, *rest = self.source.parts(node, lines=True)
        items = node.children_by_field_name("value")
        if keyword.type != "for" or not items:
            raise Unreadable("it uses syntax that is not supported")
        if "\n" in self.source.text[node.start_byte : items[-1].end_byte]:
            raise Unreadable("a loop's list spans lines")
        self.source.check_ends_word(rest[0])
        for item in items:
            self._word(item)
        self.steps.append(assignment(self.source.of(variable), None))
        self._sequence(rest[len(items) + 1 :])

    def _redirected(self, node: Node) -> None:
        for part in self.source.parts(node):
            if part.type.endswith("_redirect"):
                self._redirection(part)
            else:
                self.statement(part)

    def _redirection(self, node: Node) -> None:
        if node.type == "heredoc_redirect":
            return self._heredoc(node)
        # The grammar takes words after the target for more targets. They are the command's.
        *operator, target = self.source.parts(node)
        spelling = "".join(map(self.source.of, operator))
        if not target.is_named or any(part.is_named for part in operator[1:]):
            raise Unreadable("a redirection is not the last part of its command")
        path = self._word(target)
        if spelling == "<<<":
            return None
        if not (match := _REDIRECTION.fullmatch(spelling)):
            raise Unreadable("it uses a redirection that is not supported")
        copies = spelling.endswith("&") and path in ("0", "1", "2")
        if not copies and path != "/dev/null":
            self.steps.append(Step("<" if "<" in match[0] else ">", (path,), runs=False))
        return None

    def _heredoc(self, node: Node) -> None:
        rest, _ = self.source.heredoc(node)
        for part in rest:
            if part.type.endswith("_redirect"):
                self._redirection(part)
            else:
                self._sequence([part])

    def _word(self, node: Node) -> Word:
        self.source.check_ends_word(node)
        text, position, inner = "", node.start_byte, list(_substitutions(node))
        for substitution in inner:
            self._substitution(substitution)
            text += self.source.text[position : substitution.start_byte] + SUBSTITUTED
            position = substitution.end_byte
        text += self.source.text[position : node.end_byte]
        if self.source.text.startswith(("<", ">"), node.end_byte) and re.fullmatch(r"\d+|\{.*\}", text):
            raise Unreadable("it uses a redirection that is not supported")
        if text == f'"{SUBSTITUTED}"' and _QUOTED_CAT.match(self.source.of(node)):
            return self._quoted_document(inner[0])
        return value(text)

    def _quoted_document(self, substitution: Node) -> Word:
        """`"$(cat <<'EOF' ... EOF)"` is how agents write a text of several lines."""
        if substitution.named_child_count != 1:
            return None
        _, body = self.source.heredoc(substitution.named_children[0].children[-1])
        return body and body.rstrip("\n")

    def _substitution(self, node: Node) -> None:
        text = self.source.of(node)
        if re.fullmatch(r"`[^`\\]*`", text):
            self.steps += steps(text[1:-1])
        elif re.match(r"[$<>]\((?!\()", text):
            self.statement(node)
        else:
            raise Unreadable("it uses a substitution that is not supported")


def _substitutions(node: Node) -> Iterator[Node]:
    if node.type in ("command_substitution", "process_substitution"):
        yield node
    else:
        for child in node.children:
            yield from _substitutions(child)
