import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write

from rlbase.errors import UsageError
from rlgrade.intake.roster import match, read_roster

CLEAN = 'Student,ID,Section\n"Öne, Learner",101,A\n"Two, Learner",102,B\n'


def read(folder, content):
    return read_roster(write(folder, {"roster.csv": content}) / "roster.csv")


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\nSTUDENT; id ;Section\nÖne, Learner;101;A\nTwo, Learner;102;B",
        "Student\tID\tSection\t\nÖne, Learner\t101\tA\t\nTwo, Learner\t102\tB\t\n",
        "Course roster, spring, all sections, 2026\n,,\n\n" + CLEAN + ",,\n",
        CLEAN.replace("Section\n", "Section\n    Points Possible,,\n") + '"Student, Test",9,A\n',
        CLEAN + CLEAN,
    ],
)
def test_a_roster_as_spreadsheets_save_it_reads_as_the_clean_one(tmp_path, saved):
    people = [(person.name, person.ids, person.section) for person in read(tmp_path, saved)]
    assert people == [("Öne, Learner", {"id": "101"}, "A"), ("Two, Learner", {"id": "102"}, "B")]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        ("", "empty"),
        ("Name,ID\n", "nobody"),
        ("a,b\nc,d\n", "no column"),
        (CLEAN.replace('"', ""), "more cells than the header"),
        (CLEAN.replace('Two, Learner"', "Two, Learner"), "quote"),
    ],
)
def test_an_unreadable_roster_gets_its_cause(tmp_path, saved, cause):
    with pytest.raises(UsageError, match=cause):
        read(tmp_path, saved)


@given(st.lists(st.text("aé,;\"|'", min_size=1), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_any_name_survives_any_separator(tmp_path_factory, names, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("Name", "ID"), *((name, n) for n, name in enumerate(names))])
    assert [person.name for person in read(tmp_path_factory.getbasetemp(), text.getvalue())] == names


@pytest.mark.parametrize(
    ("roster", "learners", "expected"),
    [
        ("Name,ID,SIS User ID\nA,1,2\nB,2,1\nC,4,3", [("Canvas", "2", "x"), ("Canvas", "3", "y")], [None, "0", None]),
        ("Name,SID\nA,7\nB,8.0", [("Gradescope", "007", "x"), ("Gradescope", "8", "y")], ["0", "1"]),
        ("identifier,github_username\nA,one\nB,X-one", [("", "lab-x-one", "x"), ("", "lab-one", "y")], ["1", "0"]),
        ("ID;Vollständiger Name;a;b;c;d\nTeilnehmer/in5;A;;;;", [("Moodle", "5", "x")], ["0"]),
        (
            "Full name,Identifier,a,b,c,d\nA,Participant 5\nB,Participant 6\nTotal",
            [("Moodle", "6", "x")],
            [None, "0", None],
        ),
        ('Name,Email\n"One, Learner",a\nB,b', [("Moodle", "5", "Learner One")], ["0", None]),
        ("Name,Email\nSame,a\nSame,b", [("Moodle", "5", "Same")], [None, None]),
        ("Name,ID\nSame,1", [("Canvas", "2", "Same")], [None]),
        ("Name,ID\nA,5\nB,6", [("Moodle", "5", "B")], [None, "0"]),
    ],
)
def test_people_are_matched_by_the_right_id_and_never_by_a_guess(tmp_path, roster, learners, expected):
    people = match(read(tmp_path, roster), {str(number): learner for number, learner in enumerate(learners)})
    assert [person.learner for person in people] == expected
