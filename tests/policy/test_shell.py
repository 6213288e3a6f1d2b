import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from provenance.core.shell import Command, Unreadable, commands


def listed(text):
    return [" ".join([c.name, *(("?",) if c.args is None else c.args)]) for c in commands(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("git status; rm -rf x", ["git status", "rm -rf x"]),
        ("a && b || c | d |& e & f\ng", list("abcdefg")),
        ("(a; { b; }) && ! c", list("abc")),
        ("if a; then b; elif c; then d; else e; fi", list("abcde")),
        ("while a; do b; done < list", ["a", "b", "< list"]),
        ('for f in $(a) b; do cat "$f"; done', ["a", "f= ?", "cat ?"]),
        ('echo "$(rm x)" `b c`', ["rm x", "b c", "echo ?"]),
        ("diff <(a) >(b)", ["a", "b", "diff ?"]),
        ("ls # ; rm x\npwd", ["ls", "pwd"]),
        ("echo a#b '$(x)' \"\\$(y)\"", ["echo a#b $(x) $(y)"]),
        ("ls \\\n  -l", ["ls -l"]),
        ("r''m \"-\"r\\f x", ["rm -rf x"]),
        ("\\rm x; /bin/rm y; ./ls; /bin/../tmp/ls", ["rm x", "rm y", "./ls", "/bin/../tmp/ls"]),
        ("echo 'é 🙂' {\U000f0000} && pwd", ["echo é 🙂 {\U000f0000}", "pwd"]),
        ("git diff HEAD~1 stash@{0}", ["git diff HEAD~1 stash@{0}"]),
        ('grep "a$" f', ["grep a$ f"]),
        ("[ -f x ] && test -d y", ["[ -f x ]", "test -d y"]),
    ],
)
def test_lists_every_command(text, expected):
    assert listed(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ls > a 2>> b &> c >| d >& e", ["ls", "> a", "> b", "> c", "> d", "> e"]),
        ("> a", ["> a"]),
        (">a ls", ["> a", "ls"]),
        ("ls > $f", ["ls", "> ?"]),
        ("ls >/dev/null 2>&1 </dev/null", ["ls"]),
        ("cat < /dev/tcp/example.org/80", ["cat", "< /dev/tcp/example.org/80"]),
        ('cat <<< "$(a)"', ["a", "cat"]),
        ("cat <<'EOF' > f\n$(a)\nEOF\nb", ["cat", "> f", "b"]),
        ("cat <<EOF | tee f\n$HOME\nEOF", ["cat", "tee f"]),
        (
            "git commit -m \"$(cat <<'EOF'\nFix (it)\n\nWhy\nEOF\n)\"",
            ["cat", "git commit -m Fix (it)\n\nWhy"],
        ),
        ("PATH=. A= ls", ["PATH= .", "A= ", "ls"]),
        ("x=$(a)", ["a", "x= ?"]),
        ("export A=1; unset B; read -r C", ["export A=1", "A= 1", "unset B", "B= ?", "read -r C", "C= ?"]),
    ],
)
def test_redirections_and_assignments_are_entries_of_their_own(text, expected):
    assert listed(text) == expected


@pytest.mark.parametrize(
    ("text", "inner"),
    [
        ("env -i A=1 rm x", ["A= 1", "rm x"]),
        ("sudo -u root -- rm x", ["rm x"]),
        ("timeout -s KILL 5 nice -n1 rm x", ["nice -n1 rm x", "rm x"]),
        ("time rm x", ["rm x"]),
        ("command rm x", ["rm x"]),
        ("command -v rm", []),
        ("/opt/bin/env rm x", ["rm x"]),
        ("xargs -0 -n 1 rm", ["rm ?"]),
        ("bash -lc 'a; b > f'", ["a", "b", "> f"]),
        ("eval 'a;' b", ["a", "b"]),
        ("sh ls", ["./ls"]),
        ("source env/activate", ["env/activate"]),
        ("find . -exec a {} + -execdir b c \\;", ["a ?", "b c"]),
    ],
)
def test_a_wrapper_is_listed_with_what_it_runs(text, inner):
    assert listed(text)[1:] == inner


@pytest.mark.parametrize(
    "word", ["$x", '"${x}"', "${x:-a}", "*.py", "a?", "[ab]", "{a,b}", "{1..3}", "~/a", "a=~", "$'\\x41'"]
)
def test_arguments_that_the_shell_works_out_are_not_given(word):
    assert commands(f"rm -f {word}") == [Command("rm", None)]


UNREADABLE = {
    "nothing runs": ["", " \n", "# ls", "> /dev/null"],
    "no parse": ["ls 'a", "ls )", "ls &&", "ls $("],
    "unknown name": ["$x", "$(a) b", "r* x", "{rm,x}", "$'rm' x", "env $x", "sudo -u $x ls", "xargs env"],
    "unseen commands": [
        *("a | sh", "bash -s", "sh /dev/stdin", 'sh -c "$x"', "eval $x", "source <(a)", "find . $x"),
        *("xargs -I X sh -c X", "find . -exec {} \\;", "env -S 'rm x'", "sudo -s", "zsh -c ls"),
    ],
    "changed meaning": ["ls() { rm x; }; ls", "alias ls=rm", "trap 'rm x' EXIT", "hash -p /bin/rm ls"],
    "evaluated text": [
        *("echo $((x))", "echo $[x]", "((x))", "echo ${x@P}", "echo ${a[x]}", "echo ${!x}", "a[x]=1"),
        *("echo ${x:y}", "echo ${x:=a}", "echo ${x:-`a`}", "[[ x -eq 1 ]]", "test -v 'a[$(b)]'"),
        *("printf -v 'a[$(b)]' c", "read 'a[$(b)]'", "RANDOM='a[$(b)]'", "BASH_ENV=x bash -c ls"),
        *("cat <<E\n`a`\nE", "cat <<E\n$(a)\nE", "echo `a \\`b\\``", 'echo "$\\\n(a)"'),
    ],
    "the grammar is not Bash": [
        *("ls\n\\rm x", "ls\n\\\nrm x", "echo a\\\n#b; rm x", "l\\\ns", "ls\rrm x", "echo \\ #; rm x"),
        *("[ a > b ]", "find . >/dev/null -delete", "ls {fd}>x", "coproc rm x", "time ! rm x"),
        *("cat <<E\n E\necho '\nE\nrm x\n'", "cat <<E\nEx '\nE\nrm x\n'", "cat <<E'F'\nEF\nrm x\nE"),
    ],
    "glued words": ["ls<(a)", "ls > a<(b)", "for x inside; do a; done", "ls # a\\\nb"],
    "posing": ["'>' x", "./a= b"],
    "too large": [
        *("a;" * 201, "a " * 1002, "a" * 20_000, "a|" * 8000, ")" * 16_000, "env " * 20 + "a"),
        "$(" * 900 + "a" + ")" * 900,
    ],
}


@pytest.mark.parametrize(
    "text",
    [pytest.param(text, id=f"{why}: {text[:30]}") for why, texts in UNREADABLE.items() for text in texts],
)
def test_refuses_what_it_cannot_tell(text):
    with pytest.raises(Unreadable):
        commands(text)


@given(st.lists(st.text(st.characters(min_codepoint=32, exclude_characters="\x7f")), max_size=4))
@settings(deadline=None)
def test_quoted_words_come_back_as_they_were(words):
    line = " ".join(["echo", *(shlex.quote(word + " ") for word in words)])
    assert commands(line) == [Command("echo", tuple(word + " " for word in words))]


PIECES = [*"a \n;&|<>(){}[]$`'\"\\#=*!é", "$(", "<<E", "\nE\n", "if ", "for a in ", "; do ", "env ", "sh -c "]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
@settings(deadline=None, max_examples=500)
def test_any_text_gives_commands_or_is_unreadable(text):
    try:
        found = commands(text)
    except Unreadable:
        return
    assert found
    assert all(command.name for command in found)
