"""report.md, protocol.toml and evidence.json as people really save them."""

import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy_support import PROJECT

from rlgrade.assessment.claims import judge_report, read_sections
from rlgrade.assessment.evidence import read_evidence, source_digest
from rlgrade.assessment.protocol import read_table, table_digest
from rlgrade.judge.failure import Failure

TEMPLATE = (PROJECT.template / "report.md").read_text("utf-8")
ASKED = read_sections(TEMPLATE)
REPORT = (PROJECT.model_submission / "report.md").read_text("utf-8")
PROTOCOL = (PROJECT.model_submission / "protocol.toml").read_text("utf-8")


def problems(report):
    judged = judge_report(TEMPLATE, report, PROJECT.answer_key())
    return {claim.id: claim.problem for claim, _ in judged.values() if claim.problem}


def table(text, task="sampling"):
    return read_table({"protocol.toml": text if isinstance(text, bytes) else text.encode()}, task)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "  \n\n"),
        lambda text: text.upper(),
        lambda text: "My report\n=========\n\n" + text,
        lambda text: text.replace("- [x]", "* [ X ]").replace("- [ ]", "* []"),
        lambda text: text.replace("[x]", "[✓]"),
        lambda text: text.replace("- [x] (", "- \\[x\\] \\(").replace("- [ ]", "- \\[ \\]"),
        lambda text: text.replace("- [", "1. ["),
        lambda text: re.sub(r"(?m)^- \[ \].*\n", "", text),
        lambda text: text.replace("Explanation: ", "**Explanation:**\n\n"),
        lambda text: text.replace("Explanation: ", ""),
        lambda text: text.replace("Explanation: ", "Explanation:\n```python\n# E2 is a comment\n```\n#### Why\n"),
        lambda text: text.replace("Explanation: ", "Explanation: ```\nx = 1\n```\n"),
        lambda text: text.replace("Explanation: ", "Explanation:\n\n### Evidence\n"),
        lambda text: text.replace("Explanation: ", "Explanation:\n#1 reason: "),
        lambda text: re.sub(r"(?m)^### (\w\d)\.(.*)", r"## **\1:\2**", text),
    ],
)
def test_a_report_saved_another_way_gives_the_clean_result(change):
    assert problems(change(REPORT)) == {}


def test_the_template_answers_no_claim():
    assert len(ASKED) == 6 and problems(TEMPLATE).keys() == ASKED.keys()


def test_an_ambiguous_report_names_the_cause():
    assert problems(REPORT + "\n### E2. Again\n") == {
        "E2": "report.md has two sections for E2 (Actions after the end). Keep one."
    }
    assert "no section L2" in problems(REPORT.partition("### L2")[0])["L2"]
    assert "no explanation" in problems(REPORT.partition("No expert has")[0] + "TODO")["L2"]


def with_explanations(text_of):
    parts = re.split(r"(?ms)Explanation:.*?(?=^#|\Z)", REPORT)
    return "".join(f"{part}Explanation: {text_of(name)}\n" for part, name in zip(parts, ASKED, strict=False))


@pytest.mark.parametrize(
    ("text_of", "cause"),
    [
        (lambda name: "asdfasdfasdf", "fewer than 3 different words"),
        (lambda name: "gradient " * 20, "fewer than 3 different words"),
        (lambda name: "the policy is good " * 5, "repeats the same few words"),
        (lambda name: "qwerty sdfgh jkljkljkl zxcv", "not made of words"),
        (lambda name: "I really don't know the answer, sorry.", "gives no reason"),
        (lambda name: "Lorem ipsum dolor sit amet.", "gives no reason"),
        (lambda name: f"The estimate for {name} converges with more samples.", "under other questions"),
        (lambda name: f"I thought about {ASKED[name].title} at length.", "under other questions"),
    ],
)
def test_filler_is_no_explanation(text_of, cause):
    found = problems(with_explanations(text_of))
    assert found.keys() == ASKED.keys() and all(cause in problem for problem in found.values())


def test_a_copied_option_is_no_explanation():
    copied = with_explanations(lambda name: f"Because {ASKED['E1'].options['b']}" if name == "E1" else "")
    assert "only copies" in problems(copied)["E1"]


@pytest.mark.parametrize(
    "text",
    [
        "Goal wins ties.",
        "0.5 * 0.99 + 0.5 * -0.02 = 0.485, by the two traces",
        "終端に到達した場合は打ち切りではない",
        "Zmrzl, protože krok končí v cíli.",
        "The property of liberty is assumed.",
    ],
)
def test_a_short_or_unusual_explanation_counts_even_under_two_questions(text):
    assert not {"E1", "E2"} & problems(with_explanations(lambda name: text if name in ("E1", "E2") else "")).keys()


@given(
    st.lists(st.sampled_from([*REPORT.splitlines()[:30], "<!--", "-->", "```", "#", "- [x] (z)"]) | st.text(max_size=9))
)
def test_any_report_gives_findings_and_never_a_crash(lines):
    assert "L2" in problems("\n".join(lines))


def test_a_long_line_does_not_stall_the_report_parser():
    for filler in (" ", "*", "-", "#", "<!--", "[", "_ "):
        assert problems("### E1\n" + filler * (250_000 // len(filler))).keys() == ASKED.keys()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \t\n\n# a comment\n"),
        lambda text: text.replace("[sampling]", "[Sampling]").replace("episodes =", "EPISODES="),
        lambda text: text.replace("0.5\n", "5e-1\n").replace("9004]", "9_004,\n]"),
    ],
)
def test_a_protocol_saved_another_way_has_the_same_digest(change):
    assert table_digest(table(change(PROTOCOL))) == table_digest(table(PROTOCOL))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PROTOCOL.replace("= 0.5", "= 0,5"), "line 10"),
        (PROTOCOL.replace('"', "“"), "line 4"),
        (PROTOCOL.encode("utf-16"), "not saved as UTF-8"),
        (PROTOCOL + "Episodes = 5\n", "letter case"),
        (PROTOCOL + "x = " + "[" * 5000 + "]" * 5000, "too deeply"),
        (PROTOCOL + "x" + ".x" * 5000 + " = 1", "limit of 200"),
        (PROTOCOL + "x = 0x" + "f" * 9000, "64 bits"),
        (PROTOCOL + "#" * 70_000, "limit of 64 KB"),
        ("sampling = 3", r"no \[sampling\] table"),
    ],
    ids=lambda value: value[-12:] if isinstance(value, str) else None,
)
def test_a_bad_protocol_names_the_cause(text, cause):
    with pytest.raises(Failure, match=cause):
        table(text)


@given(st.integers(0, len(PROTOCOL)), st.binary(max_size=6))
def test_any_protocol_gives_a_table_or_a_finding(place, junk):
    with suppress(Failure):
        assert len(table_digest(table(PROTOCOL.encode()[:place] + junk + PROTOCOL.encode()[place:]))) == 64


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "cannot be read"),
        (b"[]", "cannot be read"),
        (b'{"schema": 2, "project": "tiny-walk"}', "schema"),
        (b'{"schema": 1, "project": "other"}', "another project"),
        (b"[" * 99_999, "32 levels"),
        (b" " * 9_000_000, "limit of 8 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_evidence_file_names_the_cause(content, cause):
    with pytest.raises(Failure, match=cause):
        read_evidence({"evidence.json": content}, PROJECT.name)


def test_a_source_digest_sees_code_and_not_line_endings():
    assert source_digest(b"if x:\n    y\n") == source_digest(b"\xef\xbb\xbfif x: \r\n    y\r\n\r\n")
    assert source_digest(b"if x:\n    y\nz\n") != source_digest(b"if x:\n    y\n    z\n")
