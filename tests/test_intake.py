import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import PROJECT, write

from rlgrade.errors import UsageError
from rlgrade.intake import Refused, find_learners, learner_id, read_submission
from rlgrade.sandbox.limits import Limits

WORK = {"my_model.py": b"mine", "helpers/maths.py": b"helper"}
CLUTTER = [
    "__MACOSX/my_model.py",
    ".ipynb_checkpoints/my_model.py",
    "._my_model.py",
    "env/pyvenv.cfg",
    "env/my_model.py",
]


def read(folder):
    return read_submission(folder, PROJECT, Limits(submission_mb=1, submission_files=50))


@pytest.mark.parametrize("inside", ["", "übung 1/", f"course/projects/{PROJECT.name}/"])
def test_nesting_and_clutter_give_the_clean_files(tmp_path, inside):
    write(tmp_path, {inside + name: content for name, content in (WORK | dict.fromkeys(CLUTTER, b"x")).items()})
    if "course" in inside:
        write(
            tmp_path / "course",
            {f"learner_template/{PROJECT.name}/my_model.py": "x", "projects/other/my_model.py": "x"},
        )
    write(tmp_path, {".venv/big": b"x" * 2**21})
    (tmp_path / ".venv" / "python").symlink_to("big")
    assert read(tmp_path).files == WORK


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda folder: (folder / "link").symlink_to("../classmate"), "link is a symbolic link"),
        (lambda folder: os.mkfifo(folder / "pipe"), "pipe is not an ordinary file"),
        (lambda folder: os.truncate(folder / "my_model.py", 2**36), "limit of 1 MB"),
        (lambda folder: write(folder, {str(number): "" for number in range(50)}), "limit of 50 files"),
        (lambda folder: write(folder, {"a/" * 25 + "deep": ""}), "limit of 24 folders"),
    ],
)
def test_a_submission_past_a_limit_is_refused_with_the_cause(tmp_path, make, cause):
    make(write(tmp_path, WORK))
    with pytest.raises(Refused, match=cause):
        read(tmp_path)


def test_several_candidates_are_listed_and_none_is_guessed(tmp_path):
    with pytest.raises(Refused, match=r"new/my_model\.py, old/my_model\.py"):
        read(write(tmp_path, {"old/my_model.py": "", "new/my_model.py": ""}))


def test_learners_are_kept_apart_and_loose_files_are_listed(tmp_path):
    write(tmp_path, {f"{name}/my_model.py": "" for name in ("Same", "same", "é =1", "__MACOSX", "out")} | {"a.zip": ""})
    learners, others = find_learners(tmp_path, tmp_path / "out")
    assert sorted(folder.name for folder in learners.values()) == ["Same", "same", "é =1"]
    assert len({name.lower() for name in learners}) == 3 and "é =1" in learners and others == ["a.zip"]


@pytest.mark.parametrize(("path", "out"), [("one", "out"), (".", "."), (".", "one/out"), ("one/my_model.py", "out")])
def test_a_wrong_folder_is_a_usage_error(tmp_path, path, out):
    write(tmp_path, {"one/my_model.py": ""})
    with pytest.raises(UsageError):
        find_learners(tmp_path / path, tmp_path / out)


@given(st.binary(min_size=1, max_size=255).map(os.fsdecode) | st.text(min_size=1))
def test_any_folder_name_gives_a_safe_file_name(name):
    learner = learner_id(name, unique=True)
    assert 0 < len(learner.encode()) <= 200 and not set(learner) & set('/\\\0\n<>"') and learner[0] != "."
