"""Every value and operand arrives byte for byte, whatever it means to the option parser."""

import os

import pytest
from support import make_tree, read_lines

VALUES = ["[[11]]", "[a,b]", "[]", "{}", "%%", "++", '"a"', "'a'", 'B"(\\x41)"', "a\\n", " a\t", "é", "a=", "=a"]
VALUES += ["--", "--x=", "--note=", "-q", "-1"]
values = pytest.mark.parametrize("value", VALUES)


@values
def test_a_note_is_signed_as_typed(tool, tree, value):
    for words in (["--note", value], [f"--note={value}"]):
        tool.sign(*words, "--force", "--root=tree", "tree/VERSION")
        assert read_lines(tree / "VERSION.fsig")[0]["note"] == value
        tool.verify(*words, "tree/VERSION")


@values
def test_a_path_or_a_variable_is_found_as_typed(tool, value):
    for words in (["-o", value], [f"-qo{value}"]):
        tool.run("keygen", *words)
        (tool.folder / f"{value}.pub").unlink()
        (tool.folder / f"{value}.key").rename(tool.folder / value)
    for words in (["-k", value], [f"-k{value}"], [f"--key={value}"]):
        assert tool.sign(*words, "a.pub", keys="").report["files"][0]["name"] == "a.pub"
    if "=" not in value:
        tool.sign("--key-env", value, "a.pub", keys="", env={value: (tool.folder / "a.key").read_text()})


@pytest.mark.parametrize("value", [*VALUES, os.fsdecode(b"\xff")])
def test_an_operand_is_found_as_typed(tool, value):
    make_tree(tool.folder, {value: b""})
    assert list(tool.sign("--exclude", "none", "--", value).statuses) == [value]
    if not value.startswith("-"):
        assert list(tool.sign(value).statuses) == [value]


def test_an_exclusion_takes_nothing_else_with_it(tool):
    make_tree(tool.folder / "t", dict.fromkeys(["{}", "%%", "1", "1]"], b""))
    assert set(tool.sign("t", "--exclude", "{}", "--bundle", "x").statuses) == {"%%", "1", "1]"}
    assert set(tool.sign("t", "--exclude", "[[11]]", "--bundle", "y").statuses) == {"{}", "%%", "1"}


@pytest.mark.parametrize("verb", ["keygen", "sign", "verify", "inspect", "bench"])
def test_help_groups_its_options_and_ends_with_examples_that_parse(tool, verb):
    options, _, examples = tool.run(verb, "--help").output.partition("Examples:\n")
    assert len([line for line in options.splitlines() if line.endswith(":") and line[0].isupper()]) >= 2
    assert examples
    for example in examples.splitlines():
        program, its_verb, *words = example.partition(">")[0].split()
        assert (program, its_verb) == ("falcongpu", verb)
        assert all(word in options for word in words if word.startswith("-"))
