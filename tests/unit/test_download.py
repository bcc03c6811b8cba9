"""Synthetic downloads in each system's layout, zipped and unpacked."""

import zipfile

import pytest
from support import write, zipped
from toy_support import PROJECT, SOLUTION, STAGE_ONE, grade, rlgrade

from rlbase.errors import UsageError
from rlgrade.intake import read_submission
from rlgrade.intake.download import open_download

GRADESCOPE = """---
submission_11:
  :submitters:
  - {":name": Learner One, ":sid": '007', ":email": one@example.invalid}
  :created_at: 2026-03-01 23:00:00.000000000 -08:00
submission_12:
  :submitters:
  - :name: Learner One
    :sid: 007
  :created_at: !ruby/time 2026-03-02 01:00:00.5 Z
submission_13:
  :submitters:
  - {":name": Learner Two, ":sid": '8'}
  - {":name": Learner Two, ":sid": , ":email": two@example.invalid}
"""
MODEL = "my_model.py"
# layout: (its files, each learner's files, what is listed as unused)
DOWNLOADS = {
    "Canvas": (
        {
            "onelearner_101_9001_my_model.py": "old",
            "onelearner_101_10002_my_model-1.py": "new",
            "onelearner_101_9003_helper_2_3_x-0f8fad5b-d9cb-469f-a165-70867728950e.py": "helper",
            "onelearner_LATE_102_9004_work-2.zip": zipped({f"work/{MODEL}": "late"}),
            "twolearner_103_text.html": "sorry",
            "LATE_anon_x7Qp2_9005_my_model.py": "anonymous",
            "notes.txt": "",
        },
        {
            "onelearner_101": {MODEL: "new", "helper_2_3_x.py": "helper"},
            "onelearner_102": {MODEL: "late"},
            "twolearner_103": {"text.html": "sorry"},
            "anon_x7Qp2": {MODEL: "anonymous"},
        },
        ["notes.txt", "onelearner_101_9001_my_model.py"],
    ),
    "Moodle": (
        {
            f"Lérnér One_21_assignsubmission_file_/{MODEL}": "a",
            "Lérnér One_21_assignsubmission_onlinetext_/onlinetext.html": "hello",
            "Lérnér One_22_assignsubmission_file/work.zip": zipped({MODEL: "b"}),
            f"Learner Two_23_assignsubmission_file_{MODEL}": "c",
            "Learner Two_23_assignsubmission_file_a_1_2_b.py": "d",
        },
        {
            "Lérnér One_21": {MODEL: "a", "onlinetext.html": "hello"},
            "Lérnér One_22": {MODEL: "b"},
            "Learner Two_23": {MODEL: "c", "a_1_2_b.py": "d"},
        },
        [],
    ),
    "Blackboard": (
        {
            f"Lab_1_2_a_one_attempt_2026-03-01-10-00-00_{MODEL}": "old",
            f"Lab_1_2_a_one_attempt_2026-03-02-09-00-00_{MODEL}": "new",
            f"Lab_1_2_a_two_attempt_2026-03-01-10-00-00_{MODEL}": "old",
            "Lab_1_2_a_two_attempt_2026-03-03-10-00-00.txt": "Name: Learner Two (a_two)\r\n",
        },
        {"a_one": {MODEL: "new"}, "a_two": {}},
        [
            f"Lab_1_2_a_one_attempt_2026-03-01-10-00-00_{MODEL}",
            f"Lab_1_2_a_two_attempt_2026-03-01-10-00-00_{MODEL}",
            "Lab_1_2_a_two_attempt_2026-03-03-10-00-00.txt",
        ],
    ),
    "Brightspace": (
        {
            f"101-555 - Learner One - Oct 3, 2026 1159 PM/{MODEL}": "new",
            f"101-555 - Learner One - Oct 3, 2026 1205 AM/{MODEL}": "old",
            f"101-555 - Learner Uno - Sep 30, 2026 905 AM/{MODEL}": "older",
            f"102-555 - Learner Two-Three - 4 October, 2026 0910 - {MODEL}": "a",
            "102-555 - Learner Two-Three - 4 October, 2026 0910 - notes - 2026 1200.txt": "b",
            "index.html": "",
        },
        {"Learner One_101": {MODEL: "new"}, "Learner Two-Three_102": {MODEL: "a", "notes - 2026 1200.txt": "b"}},
        ["101-555 - Learner One - Oct 3, 2026 1205 AM", "101-555 - Learner Uno - Sep 30, 2026 905 AM", "index.html"],
    ),
    "Gradescope": (
        {"assignment_5_export/submission_metadata.yml": GRADESCOPE}
        | {f"assignment_5_export/submission_{n}/{MODEL}": str(n) for n in (11, 12, 13)},
        {
            "Learner One_007": {MODEL: "11"},
            "Learner Two_8": {MODEL: "13"},
            "Learner Two_two@example.invalid": {MODEL: "13"},
        },
        ["submission_12", "submission_metadata.yml"],
    ),
    "plain folders": (
        {f"lab-submissions/lab-one/{name}": "a" for name in (MODEL, ".git/HEAD", ".venv/my_model.py")}
        | {"lab-submissions/lab-two.zip": zipped({MODEL: "b"}), "__MACOSX/x": ""},
        {"lab-one": {MODEL: "a"}, "lab-two": {MODEL: "b"}},
        ["__MACOSX"],
    ),
}


def files_of(hand_in):
    found = read_submission(hand_in.root, PROJECT, PROJECT.settings.limits)
    return {name: content.decode() for name, content in found.files.items()}


@pytest.mark.parametrize("form", ["folder", "zip", "zipped folder"])
@pytest.mark.parametrize("layout", DOWNLOADS)
def test_every_entry_goes_to_its_learner_or_is_listed(tmp_path, layout, form):
    files, learners, unused = DOWNLOADS[layout]
    if form == "zipped folder":
        files = {f"download/{name}": content for name, content in files.items()}
    write(tmp_path, {"in.zip": zipped(files)} if "zip" in form else {f"in/{n}": c for n, c in files.items()})
    with open_download(next(tmp_path.iterdir())) as download:
        assert {learner: files_of(hand_in) for learner, hand_in in download.learners.items()} == learners
        assert (download.layout, sorted(download.unused)) == (layout, unused)


def test_a_download_is_found_beside_its_roster(tmp_path):
    files, learners, _ = DOWNLOADS["Canvas"]
    write(tmp_path, {f"download/{name}": content for name, content in files.items()} | {"gradebook.csv": ""})
    with open_download(tmp_path) as download:
        assert download.learners.keys() == learners.keys() and "gradebook.csv" in download.unused


def test_lateness_and_earlier_attempts_get_a_note(tmp_path):
    write(tmp_path, DOWNLOADS["Canvas"][0] | DOWNLOADS["Blackboard"][0] | {f"emailed/{MODEL}": ""})
    with open_download(tmp_path) as download:
        notes = {learner: " ".join(hand_in.notes) for learner, hand_in in download.learners.items()}
        assert download.learners["a_two"].name == "Learner Two"
    assert "late" in notes["onelearner_102"] and "more than once" in notes["onelearner_101"]
    assert "Of 2 attempts" in notes["a_one"] and notes["emailed"] == ""


def test_brightspace_attempts_with_unknown_dates_are_one_learners_and_the_most_complete_is_graded(tmp_path):
    attempts = {"3. Okt. 2026 2359": SOLUTION, "9. Dez. 2026 1200": STAGE_ONE}
    write(tmp_path, {f"101-555 - Learner One - {time}/{MODEL}": source for time, source in attempts.items()})
    with open_download(tmp_path) as download:
        (hand_in,) = download.learners.values()
        assert files_of(hand_in)[MODEL] == SOLUTION and "dates in the download cannot be read" in hand_in.notes[0]


def test_zips_with_a_date_in_their_names_are_not_taken_for_one_canvas_user(tmp_path):
    names = ["lab_2026_03_one", "lab_2026_03_two", "three_2026_04_lab", "four_2026_05_lab"]
    with open_download(write(tmp_path, {f"{name}.zip": zipped({MODEL: name}) for name in names})) as download:
        assert sorted(files_of(hand_in)[MODEL] for hand_in in download.learners.values()) == sorted(names)


def test_learners_are_kept_apart(tmp_path):
    write(tmp_path, {f"{name}/{MODEL}": "" for name in ("Same", "same", "é =1")} | {"same.zip": ""})
    with open_download(tmp_path, tmp_path / "out") as download:
        assert len({name.lower() for name in download.learners}) == 4 and "é =1" in download.learners


@pytest.mark.parametrize(
    ("path", "out"),
    [("one", "out"), (".", "."), (".", "one"), (".", "one/out"), (f"one/{MODEL}", "out"), ("none", "out")],
)
def test_a_wrong_path_is_a_usage_error(tmp_path, path, out):
    write(tmp_path, {f"one/{MODEL}": "", f"two/{MODEL}": ""})
    with pytest.raises(UsageError), open_download(tmp_path / path, tmp_path / out):
        pass


def test_a_bad_path_costs_its_own_learner_and_damage_to_the_download_is_no_zero(tmp_path):
    files = {"escapes/../../x": "", "../y": "", zipfile.ZipInfo("damaged/report.md"): "sound", "fine/a.txt": ""}
    write(tmp_path, {"in.zip": zipped(files).replace(b"sound", b"sount")})
    done = grade(tmp_path / "in.zip", tmp_path / "out")
    assert done.returncode == 3 and "1 error, 1 not demonstrated, 1 refused" in done.stdout
    assert "Error: damaged" in done.stdout and "Not graded: ../y" in done.stdout


def test_a_dry_run_shows_who_and_what_and_writes_nothing(tmp_path):
    write(tmp_path, {"in.zip": zipped(DOWNLOADS["Canvas"][0]), "roster.csv": "Student,ID\nOne,101\nAbsent,9\n"})
    flags = ["--project", PROJECT.name, "--out", "out", "--dry-run", "--roster", "roster.csv"]
    shown = rlgrade("grade", "in.zip", *flags, cwd=tmp_path).stdout
    assert "onelearner_101 (One)\n  Reads: helper_2_3_x.py, my_model.py\n" in shown
    assert "Handed in nothing: Absent" in shown and "Not on the roster: twolearner_103" in shown
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.zip", "roster.csv"]
