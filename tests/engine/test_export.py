import zipfile

import pytest
from support import rows, write
from toy_support import PROJECT, REPORT, grade, rlgrade

from rlbase.sandbox.backends import Sandbox
from rlgrade.gradebook import store
from rlgrade.grading.grader import Grader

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
Participant 29,Absent,No submission,7.00,60.00,-,- see me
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
    labels = result.model_dump(include={"lms", "lms_id", "lms_name"})
    error = Grader(PROJECT, "seed", Sandbox("none"), PROJECT.settings.limits).error(learner, result.name, "A fault.")
    store.save_result(out, error.model_copy(update=labels))


@pytest.fixture
def canvas(tmp_path):
    files = {"one_101_1_report.md": REPORT, "two_102_2_work.zip": "", "failed_103_3_a.txt": "", "emailed/a.txt": ""}
    write(tmp_path, {f"in/{name}": content for name, content in files.items()} | {"roster.csv": GRADEBOOK})
    assert grade(tmp_path / "in", tmp_path / "out", "--roster", tmp_path / "roster.csv").returncode == 0
    spoil(tmp_path / "out", "failed_103")
    return tmp_path / "out"


def test_canvas_gets_its_columns_and_an_error_is_blank_and_announced(canvas):
    said = rlgrade("export", canvas, "--title", "Lab 1", "--points", "accept=2").stdout
    table = rows(canvas / "export/canvas.csv")
    assert list(table[0]) == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Lab 1"]
    assert [list(row.values()) for row in table] == [
        ["Points Possible", "", "", "", "", "6"],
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
        "one_101_1_feedback.html",
        "two_102_2_feedback.html",
    ]


def test_points_can_be_overridden_and_scaled(canvas):
    def points(*flags):
        assert rlgrade("export", canvas, *flags).returncode == 0
        return [(row["status"], row["points"]) for row in rows(canvas / "export/points.csv")]

    others = [("refused", "3"), ("absent", "")]
    assert points("--points", "accept=10, not_demonstrated=1") == [
        ("graded", "3"),
        ("error", ""),
        ("graded", "12"),
        *others,
    ]
    assert points("--points", "accept=2", "--out-of", 100)[2] == ("graded", "33.33")
    for wrong in ("accept=nan", "good=1", "revise=3", "accept"):
        assert rlgrade("export", canvas, "--points", wrong).returncode == 2


@pytest.mark.parametrize(("worksheet", "separator", "earned"), [(ENGLISH, ",", "20"), (GERMAN, ";", "33,33")])
def test_a_moodle_worksheet_changes_in_its_grades_and_comments_alone(tmp_path, worksheet, separator, earned):
    out, file = tmp_path / "out", write(tmp_path, {"sheet.csv": worksheet}) / "sheet.csv"
    write(tmp_path / "in", {f"Learner One_{n}_assignsubmission_file_/report.md": REPORT for n in (21, 22, 23)})
    grade(tmp_path / "in", out)
    spoil(out, "Learner One_22")
    said = rlgrade("export", out, "--worksheet", file, "--points", "accept=2").stdout
    given = [line.split(separator) for line in worksheet.splitlines() if line.startswith(("Part", "Teil"))]
    filled = [list(row.values()) for row in rows(out / "export/moodle.csv", separator)]
    assert [row[3] for row in filled[:2]] == [earned, ""] and filled[2] == given[2]
    assert [row[:3] + row[4:6] for row in filled] == [row[:3] + row[4:6] for row in given]
    assert "Had another grade in the worksheet (1): Learner One (22)" in said
    assert "Upload moodle.csv before feedback.zip" in said
    assert "lack of a row in the worksheet (1)" in said and file.read_text("utf-8") == worksheet
    assert (
        "Learner One_21_assignsubmission_file_/feedback.html" in zipfile.ZipFile(out / "export/feedback.zip").namelist()
    )
    file.write_text(worksheet.replace("2", "5"), "utf-8")
    assert "No row of" in rlgrade("export", out, "--worksheet", file).stderr


TEAMS = """Identifier,Full name,Status,{title},Grade,Maximum Grade,Last modified (grade)
Participant 12,Learner One,Submitted,Team B,,6.00,-
Participant 13,Learner Two,Submitted,Team_A,,6.00,-
Participant 14,Learner Three,Submitted,Team_A,,6.00,-
Participant 15,Learner Four,Submitted,Default group,,6.00,-
Participant 40,Learner Five,No submission,Team C,,6.00,-
"""


@pytest.mark.parametrize(("title", "as_roster"), [("Group", False), ("Gruppe", False), ("Gruppe", True)])
def test_a_moodle_teams_grade_and_report_go_to_its_members(tmp_path, title, as_roster):
    out, sheet = tmp_path / "out", write(tmp_path, {"sheet.csv": TEAMS.format(title=title)}) / "sheet.csv"
    teams = {"Team A_12": REPORT, "Team B_40": "", "Default group": REPORT}
    write(tmp_path / "in", {f"{team}_assignsubmission_file/report.md": report for team, report in teams.items()})
    said = grade(tmp_path / "in", out, *(["--roster", sheet] if as_roster else [])).stdout
    assert ("Handed in nothing: Learner Five" in said) == as_roster and "Not on the roster" not in said
    assert rlgrade("export", out, "--worksheet", sheet, "--points", "accept=2").returncode == 0
    assert [row["Grade"] for row in rows(out / "export/moodle.csv")] == ["0", "2", "2", "2", ""]
    if as_roster:
        rlgrade("export", out)
    feedback = zipfile.ZipFile(out / "export/feedback.zip")
    reports = {name.split("_")[1]: feedback.read(name).decode() for name in feedback.namelist()}
    assert sorted(reports) == ["12", "13", "14", "15"] and "Team B" in reports["12"] and "Team A" in reports["14"]


def test_a_row_with_the_same_id_and_another_name_gets_no_grade(tmp_path):
    out, sheet = tmp_path / "out", write(tmp_path, {"sheet.csv": ENGLISH}) / "sheet.csv"
    folders = ["Team A_21", "Participant_22", "Absént_29"]
    grade(write(tmp_path / "in", {f"{name}_assignsubmission_file/report.md": "" for name in folders}), out)
    assert "lack of a row in the worksheet (1): Team A (21)" in rlgrade("export", out, "--worksheet", sheet).stdout
    assert [row["Grade"] for row in rows(out / "export/moodle.csv")] == ["", "0", "0"]
    assert "Team A_21.html" in zipfile.ZipFile(out / "export/feedback.zip").namelist()


def test_brightspace_gets_the_ids_of_its_gradebook_and_namesakes_are_not_guessed(tmp_path):
    roster = """OrgDefinedId,Username,Last Name,First Name,End-of-Line Indicator
#0102,#one,One,Learner,#
#101,#same1,Same,Learner,#
#7,#same2,Same,Learner,#
"""
    attempts = [f"{who} - Oct 3, 2026 1159 PM" for who in ("101-555 - Learner One", "102-555 - Learner Same")]
    folder, out = write(tmp_path / "in", {f"{attempt}/report.md": REPORT for attempt in attempts}), tmp_path / "out"
    grade(folder, out)
    assert "give that to `grade --roster`" in rlgrade("export", out).stdout
    grade(folder, out, "--roster", write(tmp_path, {"roster.csv": roster}) / "roster.csv")
    said = rlgrade("export", out, "--title", "Lab 1", "--points", "accept=2").stdout
    expected = {"OrgDefinedId": "0102", "Username": "one", "Lab 1 Points Grade": "2", "End-of-Line Indicator": "#"}
    assert rows(out / "export/brightspace.csv") == [expected] and "roster (1): Learner Same (102)" in said
    assert zipfile.ZipFile(out / "export/feedback.zip").namelist() == [f"{one}/feedback.html" for one in attempts]
