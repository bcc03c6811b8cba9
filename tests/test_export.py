import zipfile

import pytest
from support import PROJECT, REPORT, grade, rlgrade, rows, write

from rlgrade import store
from rlgrade.grading import Grader
from rlgrade.sandbox.backends import Sandbox

GRADEBOOK = """Student,ID,SIS User ID,SIS Login ID,Section,Old quiz (7)
    Points Possible,,,,,10
"One, Learner",101,s1,one,A,9
=1+2,102,s2,two,A,
"Failed, Learner",103,s3,three,B,
"Absent, Learner",104,s4,four,B,
"""
ENGLISH = """Identifier,Full name,Status,Grade,Maximum Grade,Last modified (grade),Feedback comments
Participant 21,Learner One,Submitted,,60.00,-,
Participant 22,Learner One,Submitted,3.00,60.00,-,
Participant 29,Absent,No submission,7.00,60.00,-,kept
"""
GERMAN = """Bewertungstabelle 1
ID;Vollständiger Name;Status;Bewertung;Bestwertung;Zuletzt geändert (Bewertung);Feedback als Kommentar
Teilnehmer/in21;Learner One;Abgegeben;;100,00;-;
Teilnehmer/in22;Learner One;Abgegeben;3,00;100,00;-;
;;;;;;
Teilnehmer/in29;Absent;Keine Abgabe;7,00;100,00;-;kept
"""


def spoil(out, learner):
    """As if the grader had failed on this learner."""
    result = store.load_result(out, learner)
    error = Grader(PROJECT, "seed", Sandbox("none"), PROJECT.settings.limits).error(learner, result.name, "A fault.")
    store.save_result(out, error.model_copy(update={"lms": result.lms, "lms_id": result.lms_id}))


@pytest.fixture
def canvas(tmp_path):
    files = {"one_101_1_report.md": REPORT, "two_102_2_work.zip": "", "failed_103_3_a.txt": "", "emailed/a.txt": ""}
    write(tmp_path, {f"in/{name}": content for name, content in files.items()} | {"roster.csv": GRADEBOOK})
    assert grade(tmp_path / "in", tmp_path / "out", "--roster", tmp_path / "roster.csv").returncode == 0
    spoil(tmp_path / "out", "failed_103")
    return tmp_path / "out"


def test_canvas_gets_its_columns_and_an_error_is_blank_and_announced(canvas):
    said = rlgrade("export", canvas, "--title", "Lab 1").stdout
    table = rows(canvas / "export/canvas.csv")
    assert list(table[0]) == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Lab 1"]
    assert [list(row.values()) for row in table] == [
        ["Failed, Learner", "103", "s3", "three", "B", ""],
        ["One, Learner", "101", "s1", "one", "A", "2"],
        ["'=1+2", "102", "s2", "two", "A", "0"],
    ]
    for notice in (
        "grader failed (1): Failed, Learner",
        "nothing was handed in (1): Absent, Learner",
        "counts as not demonstrated (1): =1+2",
        "nobody has reviewed (1): One, Learner",
        "Canvas user id (1): emailed",
    ):
        assert notice in said
    assert zipfile.ZipFile(canvas / "export/feedback.zip").namelist() == [
        "emailed.html",
        "one_101.html",
        "two_102.html",
    ]


def test_points_can_be_overridden_and_scaled(canvas):
    def points(*flags):
        assert rlgrade("export", canvas, *flags).returncode == 0
        return [(row["status"], row["points"]) for row in rows(canvas / "export/points.csv")]

    others = [("refused", "6"), ("absent", "")]
    assert points("--points", "accept=10, not_demonstrated=1") == [
        ("graded", "6"),
        ("error", ""),
        ("graded", "15"),
        *others,
    ]
    assert points("--out-of", 100)[2] == ("graded", "16.67")
    for wrong in ("accept=nan", "good=1", "revise=3", "accept"):
        assert rlgrade("export", canvas, "--points", wrong).returncode == 2


@pytest.mark.parametrize(("worksheet", "separator", "earned"), [(ENGLISH, ",", "10"), (GERMAN, ";", "16,67")])
def test_a_moodle_worksheet_changes_in_its_grades_and_comments_alone(tmp_path, worksheet, separator, earned):
    out, file = tmp_path / "out", write(tmp_path, {"sheet.csv": worksheet}) / "sheet.csv"
    write(tmp_path / "in", {f"Learner One_{n}_assignsubmission_file_/report.md": REPORT for n in (21, 22, 23)})
    grade(tmp_path / "in", out)
    spoil(out, "Learner One_22")
    said = rlgrade("export", out, "--worksheet", file).stdout
    given = [line.split(separator) for line in worksheet.splitlines() if line.startswith(("Part", "Teil"))]
    filled = [list(row.values()) for row in rows(out / "export/moodle.csv", separator)]
    assert [row[3] for row in filled[:2]] == [earned, ""] and filled[2] == given[2]
    assert [row[:3] + row[4:6] for row in filled] == [row[:3] + row[4:6] for row in given]
    assert "Had another grade in the worksheet (1): Learner One (22)" in said
    assert "lack of a row in the worksheet (1)" in said and file.read_text("utf-8") == worksheet
    assert (
        "Learner One_21_assignsubmission_file_/feedback.html" in zipfile.ZipFile(out / "export/feedback.zip").namelist()
    )
    file.write_text(worksheet.replace("2", "5"), "utf-8")
    assert "No row of" in rlgrade("export", out, "--worksheet", file).stderr
