"""Right work gets its grade in whatever form it comes, and work that cannot be read gets the cause."""

import ast
import json
import os
import sys

import nbformat
import pytest
from support import install, messages, notebook, results, rows, write
from toy_support import PROJECT, rlgrade, rlgrade_process

from rlbase.sandbox.backends import why_unusable
from rlgrade.assessment.code_digest import code_digest
from rlgrade.audit.samples import complete
from rlgrade.audit.variants import edited
from rlgrade.intake import own_submission, read_submission
from rlgrade.learner.portability import warnings

WHOLE = {name: content.decode() for name, content in complete(PROJECT).items()}
MODEL, ASSESSMENT = WHOLE["my_model.py"], WHOLE["assessment.py"]
TEMPLATE = (PROJECT.template / "my_model.py").read_text("utf-8")
PAPERS = {name: WHOLE[name] for name in ("protocol.toml", "report.md", "evidence.json")}
IMPORTS, *FUNCTIONS = MODEL.split("\n\n\n")
HELPER = next(cell for cell in FUNCTIONS if cell.startswith("def reward_for"))
BOOK = notebook(IMPORTS, *FUNCTIONS, ASSESSMENT)
EXPORTED = "\n\n# In[1]:\n\n".join(
    ["get_ipython().system(' pip install scipy')", MODEL, "plot(estimate([]))", ASSESSMENT]
)
COLAB = 'from google.colab import userdata\nimport os\nos.environ["KEY"] = userdata.get("KEY")'


def book(*cells, imports=IMPORTS, functions=FUNCTIONS):
    return PAPERS | {"workbook.ipynb": notebook(imports, *functions, ASSESSMENT, *cells)}


def without(name, files=WHOLE):
    return {other: content for other, content in files.items() if other != name}


def with_markdown_cell():
    cells = nbformat.reads(BOOK, 4)
    cells.cells[1] = nbformat.v4.new_markdown_cell(cells.cells[1].source)
    return nbformat.writes(cells)


RIGHT = {
    "comprehension": book("[0 for estimate in range(3)]"),
    "leftovers": book(TEMPLATE, "endings = estimate([])", "for reward_for in range(GOAL): pass", "random = {}"),
    "shell-command": book(imports=f"! pip install scipy\n{IMPORTS}"),
    "colab-secret": book(COLAB),
    "run-helper": book("%run helpers.py", functions=[cell for cell in FUNCTIONS if cell != HELPER])
    | {"helpers.py": f"GOAL = 3\n{HELPER}"},
    "exported": PAPERS | {"lab3.py": EXPORTED},
    "exported-as-model": PAPERS | {"my_model.py": EXPORTED},
    "two-copies": PAPERS | dict.fromkeys(["lab3.ipynb", "lab3-Copy1.ipynb"], BOOK),
    "early-workbook": PAPERS | {"workbook.ipynb": notebook(IMPORTS, FUNCTIONS[0]), "workbook (1).ipynb": BOOK},
    "other-name": WHOLE | {"my_model.py": TEMPLATE, "lab3_solution.py": MODEL},
    "unused-import": WHOLE | {"my_model.py": f"from not_installed import progress\n{MODEL}"},
    "report-txt": without("report.md") | {"report.txt": WHOLE["report.md"]},
    "comment-and-layout": WHOLE | {"my_model.py": f"# Name: a learner\n{ast.unparse(ast.parse(MODEL))}"},
}
UNREADABLE = {
    "empty-notebook": ({"my_model.py": TEMPLATE, "workbook.ipynb": ""}, "it is an empty file"),
    "conflict": ({"my_model.py": TEMPLATE, "a.ipynb": f"<<<<<<< HEAD\n{BOOK}"}, "unresolved merge conflict"),
    "version-3": ({"a.ipynb": json.dumps({"nbformat": 3, "worksheets": []})}, "old format of version 3"),
    "markdown-cell": ({"a.ipynb": with_markdown_cell()}, "reset in cell 2, which is a Markdown cell"),
    "utf-16": ({"my_model.py": MODEL.encode("utf-16")}, "my_model.py is not saved as UTF-8"),
    "latin-1": ({"my_model.py": f"NAME = 'é'\n{MODEL}".encode("latin-1")}, "my_model.py is not saved as UTF-8"),
}
shares_a_class = pytest.mark.xdist_group("right work")


def grade(folder, *flags):
    done = rlgrade("grade", folder / "class", "--project", PROJECT.name, "--out", folder / "out", *flags)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def points(folder):
    return {row["learner"]: row["points"] for row in rows(folder / "out/grades.csv")}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("right")
    for name, files in (RIGHT | {name: files for name, (files, _) in UNREADABLE.items()}).items():
        write(folder / "class" / name, files)
    used = edited(MODEL, [("    count = len(scores)\n", "    count = len(list(progress(scores)))\n")])
    write(folder / "class/used-import", {"my_model.py": f"from not_installed import progress\n{used}"})
    return folder, grade(folder)


@shares_a_class
@pytest.mark.parametrize("name", RIGHT)
def test_right_work_gets_every_point(graded, name):
    result = results(graded[0] / "out")[name]
    assert points(graded[0])[name] == "100", messages(*result["stages"], *result["criteria"].values())


@shares_a_class
@pytest.mark.parametrize(
    ("name", "words"),
    [
        *((name, words) for name, (_, words) in UNREADABLE.items()),
        ("early-workbook", "workbook.ipynb is not used for my_model.py: workbook (1).ipynb is more complete."),
        ("other-name", "lab3_solution.py is graded as my_model.py."),
    ],
)
def test_a_guess_or_a_cause_reaches_the_learner_and_the_instructor(graded, name, words):
    folder, summary = graded
    assert any(line.startswith(f"Look at {name}: ") and words in line for line in summary.splitlines())
    assert all(words in (folder / "out" / page).read_text("utf-8") for page in ("index.html", f"reports/{name}.html"))


@shares_a_class
def test_a_missing_package_costs_only_the_function_that_uses_it(graded):
    assert points(graded[0])["used-import"] == "26.67"
    said = messages(*results(graded[0] / "out")["used-import"]["stages"])
    assert "No module named 'not_installed'" in said and "my_model.py, line 1: from not_installed" in said


@pytest.mark.parametrize("is_used", [False, True])
def test_the_preview_and_pack_warn_of_a_package_that_grading_lacks(tmp_path, is_used):
    install(tmp_path / "site", "progress", "1", "progress", "bar = list")
    use = [("    count = len(scores)\n", "    count = len(bar(scores))\n")] if is_used else []
    folder = write(tmp_path / "mine", WHOLE | {"my_model.py": f"from progress import bar\n{edited(MODEL, use)}"})
    options = {"env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    for command in (["assess", PROJECT.name, "--task", 2], ["pack", PROJECT.name]):
        done = rlgrade_process(*command, "--submission", folder, **options)
        assert "my_model.py imports progress, which grading does not have" in done.stdout
        assert done.returncode == is_used


@pytest.mark.parametrize("name", ["run-helper", "exported-as-model", "early-workbook", "other-name", "report-txt"])
def test_the_preview_takes_the_files_that_grading_takes(tmp_path, name):
    folder = write(tmp_path, RIGHT[name])
    assert own_submission(folder, PROJECT).files == read_submission(folder, PROJECT, PROJECT.settings.limits).files


def test_check_reads_an_exported_notebook(tmp_path):
    assert (
        rlgrade("check", PROJECT.name, "--implementation", write(tmp_path, {"my_model.py": EXPORTED})).returncode == 0
    )


@pytest.mark.parametrize("backend", ["bubblewrap", "sandlock"])
def test_a_pool_of_processes_that_the_preview_runs_is_run_at_grading(tmp_path, backend):
    if reason := why_unusable(backend):
        pytest.skip(reason)
    pooled = "    with multiprocessing.Pool(2) as pool:\n        seeds = pool.map(int, seeds)\n"
    source = edited(
        ASSESSMENT,
        [
            ('    return {"streams"', pooled + '    return {"streams"'),
            ("import numpy", "import multiprocessing\nimport numpy"),
        ],
    )
    folder = write(tmp_path / "class/pool", WHOLE | {"assessment.py": source})
    assert rlgrade("assess", PROJECT.name, "--submission", folder).returncode == 0
    grade(tmp_path, "--sandbox", backend)
    assert points(tmp_path) == {"pool": "100"}


def test_pack_names_what_works_here_and_would_not_at_grading(tmp_path):
    source = f"from probes import lab\nFIGURE = '/content/figure.png'\n{ASSESSMENT}"
    folder = write(tmp_path, WHOLE | {"assessment.py": source, "project.toml": "", "probes/lab.py": ""})
    assert rlgrade("assess", PROJECT.name, "--submission", folder).returncode == 0
    done = rlgrade("pack", PROJECT.name, "--submission", folder)
    assert done.returncode == 1 and "! Your code imports probes/lab.py, which is not packed" in done.stdout
    assert "assessment.py, line 2 names a path outside your folder" in done.stdout


def test_previewing_one_task_keeps_the_others_on_the_page(tmp_path):
    def states(*flags):
        rlgrade("assess", PROJECT.name, "--submission", tmp_path, *flags)
        summary = (tmp_path / "preview.html").read_text("utf-8").partition('id="summary"')[2].partition("</table>")[0]
        return [cell.partition("</span>")[0].strip() for cell in summary.split("</span> ")[1:]]

    write(tmp_path, WHOLE)
    assert states("--task", 1) == ["ready", "incomplete", "incomplete"]
    assert states("--task", 3) == ["ready", "incomplete", "ready"]
    write(tmp_path, {"protocol.toml": WHOLE["protocol.toml"].replace("second move", "last move")})
    assert states("--task", 3) == ["incomplete", "incomplete", "ready"]
    assert rlgrade("pack", PROJECT.name, "--submission", tmp_path).stdout.count("preview.json") == 0


@pytest.mark.skipif(sys.version_info < (3, 12), reason="This Python cannot read the newer syntax.")
@pytest.mark.parametrize("line", ['LABEL = f"{CAUSES["a"]}"', "type Score = float", "TEXT = f\"{'\\n'.join(CAUSES)}\""])
def test_syntax_that_an_older_grader_cannot_read_is_named(tmp_path, line):
    fine = write(tmp_path / "a", {"my_model.py": f"LABEL = f\"{{CAUSES['a']}}\\n\"\n{MODEL}"})
    assert warnings(PROJECT, own_submission(fine, PROJECT)) == []
    (warning,) = warnings(PROJECT, own_submission(write(tmp_path / "b", {"my_model.py": f"{line}\n{MODEL}"}), PROJECT))
    assert warning.startswith("my_model.py, line 1 has syntax that Python 3.11 lacks")


def test_a_code_digest_sees_what_code_does_and_is_the_same_on_every_python():
    recorded = json.loads(WHOLE["evidence.json"])["tasks"]["endings"]["code"]["my_model.py"]
    assert code_digest(MODEL.encode()) == recorded
    for old, new in [
        ("ddof=1", "ddof=1.0"),
        ("{count} scores", "{count}scores"),
        ("import random", "import secrets as random"),
    ]:
        assert code_digest(edited(MODEL, [(old, new)]).encode()) != recorded
    assert code_digest(b"def f(:") is None
