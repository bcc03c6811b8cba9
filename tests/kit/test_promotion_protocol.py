"""Protocol files, as people save and mistype them."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from promotion_support import RULES, SCRIPT
from support import ROOT, write

from rlbase.errors import UsageError
from rlgrade.audit.variants import edited
from rlkit.promotion import cli
from rlkit.promotion.protocol import Limits, Protocol, ProtocolSettings, SandboxSettings, Task, canonical_json

TEXT = RULES.replace("improvement", 'rule = "point"\nimprovement')


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("protocol"), {"table.py": SCRIPT})
    return lambda content: Protocol.read(write(folder, {"rules.toml": content}) / "rules.toml")


@pytest.mark.parametrize(
    "saved",
    [
        f"\ufeff{TEXT}",
        TEXT.replace("\n", " \r\n\r\n"),
        TEXT.replace("tasks.main", "Tasks.MAIN").replace("improvement", "Improvement").replace("point", "Point"),
        TEXT.replace("improvement = 1", "improvement = 1.0  # a comment\nalpha = 5e-2"),
    ],
    ids=["bom", "windows", "case", "spelling"],
)
def test_another_way_of_saving_is_the_same_protocol(read, saved):
    assert canonical_json(read(saved).record) == canonical_json(read(TEXT).record)
    assert read(saved).record["tasks"]["main"]["failure_score"] == -100


def test_a_name_is_the_same_with_its_accents_apart(read):
    assert read(TEXT.replace('"table"', '"cafe\u0301"')).record["name"] == "caf\u00e9"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("schema = 1", "schema = 2", "schema"),
        ('"table"', '""', "name: a name is 1 to 64 printable characters"),
        ("improvement = 1\n", "", "improvement: is missing"),
        ("improvement = 1", "improvement = nan", "improvement"),
        ("improvement = 1", "improvement = true", "improvement"),
        ("improvement = 1", "improvement = 0,5", "line 5"),
        ("improvement = 1", "improvement = 1\nalpha = 95", "alpha"),
        ("deadline", "flor", "tasks.main.flor: is not a known key"),
        ("-100", "-1e308", "failure_score"),
        ("[0, 1, 2]", "[0]", "acceptance_seeds"),
        ("[0, 1, 2]", "[0, -1]", "acceptance_seeds[1]"),
        ("[0, 1, 2]", "[0, 4294967]", "acceptance_seeds[1]"),
        ("[0, 1, 2]", f"{list(range(100, 201))}\nepisodes_per_run = 1000", "limit of 100,000 episodes"),
        ("table.py", "absent.py", "no file"),
        ("deadline = 10", "[sandbox]\nmemory_mb = 1", "128 MB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named(read, old, new, words):
    with pytest.raises(UsageError, match=re.escape(words)):
        read(edited(TEXT, [(old, new)]))


values = st.sampled_from(["true", "[]", "{}", "inf", "1e400", "-1", "0", '""', '"\\u0000.py"', "2026-01-01", "[[1]]"])


@settings(max_examples=200)
@given(st.sampled_from(TEXT.splitlines()), values | st.text(max_size=6) | st.integers().map(str))
def test_any_value_is_refused_by_name_or_can_be_frozen(read, line, value):
    try:
        protocol = read(TEXT.replace(line, f"{line.partition('=')[0]}= {value}", 1))
    except UsageError as error:
        assert re.search(r"rules\.toml|There is no file", str(error))
    else:
        frozen = canonical_json([protocol.record, protocol.conditions])
        assert b"NaN" not in frozen and b"Infinity" not in frozen and len(protocol.settings.acceptance_seeds) > 1


def test_the_manual_names_every_key_and_option():
    manual = (ROOT / "docs" / "policy-promotion.md").read_text("utf-8")
    parts = ProtocolSettings, Task, Limits, SandboxSettings
    keys = [field.alias or name for part in parts for name, field in part.model_fields.items()]
    assert [key for key in keys if not re.search(rf"[`.\[]{key}\b", manual)] == []
    options = re.findall(r'Option\("(--[\w-]+)', Path(cli.__file__).read_text("utf-8"))
    assert options and [option for option in options if option not in manual] == []
