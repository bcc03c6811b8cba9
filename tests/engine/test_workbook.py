"""The workbook in a real kernel, and `rlgrade pack`."""

import zipfile

import nbformat
import pytest
from support import edit, messages, notebook, results, write
from toy_support import BOTH_ENDINGS, COURSE, CRITERIA, PROJECT, STAGE_ONE, copy_submission, grade, rlgrade
from workbook_support import execute, fresh, solved

from rlgrade.course import COURSE_VARIABLE
from rlgrade.notebooks import workbook

FILES = ["assessment.py", "evidence.json", "my_model.py", "protocol.toml", "report.md"]


@pytest.fixture(autouse=True)
def kernels_use_the_toy_course(monkeypatch):
    monkeypatch.setenv(COURSE_VARIABLE, str(COURSE))


def pack(folder):
    done = rlgrade("pack", PROJECT.name, "--submission", folder)
    return done, [line for line in done.stdout.splitlines() if line.startswith("! ")]


def packed(folder):
    return sorted(zipfile.ZipFile(folder / f"{PROJECT.name}.zip").namelist())


def test_checks_in_a_kernel_see_the_cells_that_were_run(tmp_path):
    cells = [
        fresh(PROJECT).cells[1].source,
        "rlgrade.check(stage=1)  # nothing",
        BOTH_ENDINGS,
        "rlgrade.check(stage=1)  # wrong",
        "def reset(seed):\n    return seed.cell",
        "rlgrade.check(stage=1)  # raises",
        STAGE_ONE,
        "rlgrade.check(stage=1)  # right",
        "rlgrade.check(stage=9)",
    ]
    printed = list(execute(nbformat.reads(notebook(*cells), 4), tmp_path).values())
    assert "reset is not implemented" in printed[1]
    in_a_terminal = rlgrade(
        "check", PROJECT.name, "--stage", 1, "--implementation", write(tmp_path / "t", {"my_model.py": BOTH_ENDINGS})
    )
    assert "Hint:" in printed[3] and printed[3].partition("Next:")[0] == in_a_terminal.stdout.partition("Next:")[0]
    assert "notebook, In [5], line 2: return seed.cell" in printed[5]
    assert "moves: pass" in printed[7] and "rlgrade.check(stage=2)" in printed[7]
    assert "The stage is one of" in printed[8]


def test_a_solved_workbook_makes_its_evidence_and_is_accepted(tmp_path):
    folder, book = tmp_path / "mine", solved(PROJECT)
    write(folder, {name: (PROJECT.model_submission / name).read_bytes() for name in ("protocol.toml", "report.md")})
    book.cells.insert(-2, nbformat.v4.new_code_cell("%matplotlib inline\nexperiment = estimate([1, 2])"))
    printed = execute(book, folder)
    assert "Overall: ready" in printed["rlgrade.assess()"] and "hand in the zip" in printed["rlgrade.pack()"]
    assert packed(folder) == ["evidence.json", "protocol.toml", "report.md", "workbook.ipynb"]
    zipfile.ZipFile(folder / f"{PROJECT.name}.zip").extractall(tmp_path / "class" / "solved")
    write(tmp_path / "class" / "untouched", {"workbook.ipynb": workbook.generate(PROJECT)})
    write(
        tmp_path / "class" / "raises", {"a.ipynb": notebook("import rlgrade", STAGE_ONE, "def step(*a, **k):\n  1 / 0")}
    )
    assert grade(tmp_path / "class", tmp_path / "out").returncode == 0
    graded = results(tmp_path / "out")
    assert [graded["solved"]["criteria"][name]["verdict"] for name in CRITERIA] == ["accept"] * 3
    assert graded["untouched"]["overall"] == "not_demonstrated"
    assert "a.ipynb, cell 3, line 2: 1 / 0" in messages(graded["raises"]["stages"][0])


def test_packing_from_a_kernel_notices_that_the_notebook_is_not_saved(tmp_path):
    book = nbformat.reads(notebook(fresh(PROJECT).cells[1].source, STAGE_ONE, "rlgrade.pack()"), 4)
    book.cells.insert(2, nbformat.v4.new_code_cell(f"open('workbook.ipynb', 'w').write({notebook()!r})"))
    printed = execute(book, tmp_path)["rlgrade.pack()"]
    assert "Save it, and pack again" in printed and "would not be accepted" in printed


def test_notebook_commands_do_nothing_beside_code_that_is_checked(tmp_path):
    write(tmp_path, {"my_model.py": f"import rlgrade\nrlgrade.check(stage=1)\nrlgrade.start('x')\n{STAGE_ONE}"})
    assert rlgrade("check", PROJECT.name, "--stage", 1, "--implementation", tmp_path).returncode == 0


def test_check_finds_the_work_in_a_saved_workbook(tmp_path):
    write(copy_submission(tmp_path, PROJECT.template), {"workbook.ipynb": notebook(STAGE_ONE)})
    done = rlgrade("check", PROJECT.name, "--stage", 2, "--implementation", tmp_path)
    assert "moves: pass" in done.stdout and "in workbook.ipynb" in done.stdout.splitlines()[-1]


def test_a_complete_submission_is_packed_without_clutter(tmp_path):
    clutter = dict.fromkeys([".env", "preview.html", "old.zip", "__pycache__/x.pyc", ".git/config"], "x")
    folder = write(copy_submission(tmp_path), clutter | {"helpers/é.py": ""})
    done, gaps = pack(folder)
    assert (done.returncode, gaps, packed(folder)) == (0, [], sorted([*FILES, "helpers/é.py"]))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda folder: (folder / "report.md").unlink(), "report.md is missing"),
        (lambda folder: edit(folder / "my_model.py", "GOAL = 3", "GOAL = 2 + 1"), "stale: my_model.py changed"),
        (lambda folder: write(folder, {"my_model.py": STAGE_ONE}), "Not written yet, for my_model.py: returns_to_go"),
        (lambda folder: edit(folder / "report.md", "[x] (b) One enters", "[ ] (b) One enters"), "explanation for E1"),
        (lambda folder: write(folder, {"evidence.json": "{"}), "evidence.json cannot be read"),
        (lambda folder: write(folder, {"protocol.toml": "="}), "protocol.toml"),
        (
            lambda folder: write(folder, {"workbook.ipynb": ""}),
            "workbook.ipynb cannot be read as a notebook: it is an empty",
        ),
        (
            lambda folder: write(
                copy_submission(folder, PROJECT.template), {"workbook.ipynb": workbook.generate(PROJECT)}
            ),
            "Is the notebook saved?",
        ),
    ],
)
def test_pack_says_what_is_missing_or_stale_and_still_packs(tmp_path, change, words):
    change(copy_submission(tmp_path))
    done, gaps = pack(tmp_path)
    assert done.returncode == 1 and words in "\n".join(gaps) and "my_model.py" in packed(tmp_path)
