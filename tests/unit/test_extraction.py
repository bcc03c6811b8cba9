"""From a notebook's cells to the module that is checked."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import notebook, write
from toy_support import PROJECT, SOLUTION, STAGE_ONE, TEMPLATE

from rlgrade.assessment.evidence import source_digest
from rlgrade.intake import read_submission
from rlgrade.notebooks import extraction, workbook


def extracted(*cells, roots=("result",)):
    found = extraction.statements({f"cell {n}": cell for n, cell in enumerate(cells, start=1)})
    return extraction.module(extraction.needed(found, roots), "m.py", "book.ipynb")


def result_of(source):
    names = {}
    exec(source, names)
    return names["result"]()


def read(folder, files):
    return read_submission(write(folder, files), PROJECT, PROJECT.settings.limits)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["def result(): return 1", "def result(): return 2"], 2),
        (["def result(): return helper()", "def helper(): return 3"], 3),
        (["N = 1", "def result(n=N): return n", "N = 5"], 1),
        (["N = 1", "def result(): return N", "N = 5"], 5),
        (["def result(): return 2", "old = result\ndef result(): return old() + 1"], 3),
        (["T = {}", "T['a'] = 1\nT.update(b=2)", "def result(): return T"], {"a": 1, "b": 2}),
        (["T = []\nfor i in range(3):\n    T.append(i)", "def result(): return T"], [0, 1, 2]),
        (["N = 1", "if False:\n    N = 2", "def result(): return N"], 1),
        (["N = 1; 1 / 0; M = 2", "def result(): return N + M"], 3),
        (["from math import *", "def result(): return floor(2.5)"], 2),
        (["import os.path", "import os.path as p\nimport os", "def result(): return os.path is p"], True),
        (["import xml.dom", "import xml.sax", "def result(): return xml.dom.Node.TEXT_NODE"], 3),
        (["import functools", "@functools.cache\ndef result():\n    return 4"], 4),
        (["class A:\n    n = 6", "def result(): return A.n"], 6),
        (["def result(): return x", "from __future__ import annotations\nx: Unknown = 7"], 7),
        (["%pip install x\n!ls\nfiles = !ls\nlen?\ndef result():\n    return (7\n    % 4)"], 3),
        (["! pip install x\n?len\nx, y = !ls \\\n -l\ndef result(): return 3"], 3),
        (['def result():\n    ! ls\n    return """\n%d"""'], "\n%d"),
        (["%time N = 4", "  def result(): return N"], 4),
        (["get_ipython().system('ls')\ndef result(): return 5"], 5),
        (["def result(): return 1", "[0 for result in range(3)]", "{result: 0 for result in 'a'}"], 1),
        (["T = int", "def result(n: T = 2) -> T: return n", "T = 1 / 0", "x: T = 1"], 2),
        (["def result(): return 6\nx = await other()"], 6),
        (["%%writefile m.py\ndef result(): return 8", "from m import result"], 8),
        (["%%file helper.py\nN = 2", "from helper import *", "def result(): return N"], 2),
        (["%%time\ndef result(): return 8"], 8),
        (["def result():\r\n    return 'é'\r\n"], "é"),
        (["def result(): return 9", "def broken(:", "1 / 0", "assert result() == 0", "x = result(1)"], 9),
        (["def result():\n    x = 1\n    return x", "x = 1 / 0"], 1),
        (["def setup():\n    global N\n    N = 4", "setup()", "def result(): return N"], 4),
        (["N = 1", "def show(n): 1 / 0", "show(N)", "def result(): return N"], 1),
        (["T = []", "def fill(t): t.append(1)", "fill(T)", "def result(): return T"], [1]),
    ],
)
def test_the_module_gives_what_the_notebook_would(cells, expected):
    assert result_of(extracted(*cells)[0]) == expected


NAMES = st.sampled_from("abcd")
STATEMENTS = st.builds(
    str.format,
    st.sampled_from(
        [
            "{0} = {1} + {3}",
            "{0} += {1}",
            "if {1} % 2:\n    {0} = {2} + 1",
            "for i in range({3}):\n    {0} = {0} + {1} + i",
            "def f_{0}():\n    return {1} + {3}",
            "def f_{0}(x={1}):\n    return x + {2}",
            "{0} = f_{1}()",
            "t_{0} = [{1}]",
            "t_{0}.append({1})",
            "t_{0}[0] = {1}",
            "{0} = sum(v + {2} for v in t_{1})",
            "{0}, {1} = {2}, {0}",
            "[{0} for {0} in range({3})]",
        ]
    ),
    *[NAMES] * 3,
    st.integers(0, 3),
)


@given(st.lists(STATEMENTS, max_size=25))
def test_leaving_statements_out_never_changes_the_result(middle):
    start = [f"{name} = {n}\nt_{name} = [{n}]\ndef f_{name}(): return {n}" for n, name in enumerate("abcd")]
    cells = [*start, *middle, "def result(): return a, t_b, f_c()"]
    assert result_of(extracted(*cells)[0]) == result_of("\n".join(cells))


@given(st.lists(st.text() | st.text("def x(:=)\n\r\f\0 %!#'\\;@1"), max_size=4))
def test_any_text_can_be_extracted(cells):
    assert workbook.extract(PROJECT, "n", dict(enumerate(cells)), always=True).files.keys() == {
        "my_model.py",
        "assessment.py",
    }


def test_running_a_cell_again_or_adding_an_experiment_leaves_the_digest_as_it_was():
    cells = ["import math", "def helper(): return math.pi", "def result(): return helper()"]

    def digest(*history):
        return source_digest(extracted(*history)[0])

    assert digest(*cells) == digest(*cells, "print(result())", cells[1], "x = result()", cells[0])
    assert digest(*cells) != digest(*cells, "def helper(): return 3")


def test_a_line_is_traced_to_its_cell():
    source, places = extracted("x = 0", "# note\nN = 1\n\ndef result():\n    return N / 0")
    line = source.decode().splitlines().index("    return N / 0") + 1
    assert places[f"m.py, line {line}"] == "book.ipynb, cell 2, line 5"


def test_a_needed_cell_with_a_syntax_error_is_not_passed_over():
    with pytest.raises(SyntaxError):
        result_of(extracted("def result(): return 1", "def result():\n    return (2")[0])


def test_a_notebook_stands_in_for_a_template_and_never_for_written_code(tmp_path):
    book = {"Work.IPYNB": "\ufeff" + notebook(SOLUTION), "scratch.ipynb": notebook("1 + 1")}
    assert b"def estimate" in read(tmp_path / "a", book | {"my_model.py": TEMPLATE}).files["my_model.py"]
    assert read(tmp_path / "b", book).notes == ["Work.IPYNB stands in for my_model.py."]
    both = read(tmp_path / "c", book | {"my_model.py": STAGE_ONE})
    assert both.files["my_model.py"] == STAGE_ONE.encode() and "is not used" in both.notes[0]


def test_of_two_notebooks_the_more_complete_is_graded_and_of_equals_the_workbook(tmp_path):
    found = read(tmp_path, {"old.ipynb": notebook(SOLUTION), "workbook.ipynb": notebook(STAGE_ONE)})
    assert found.notebook == "old.ipynb"
    assert found.warnings == ["workbook.ipynb is not used for my_model.py: old.ipynb is more complete."]
    assert read(tmp_path, {"workbook.ipynb": notebook(SOLUTION.replace("GOAL", "END"))}).notebook == "workbook.ipynb"


@pytest.mark.parametrize(
    "cells",
    [
        ["def reset(seed): return 1", "def make(): return lambda seed: 2", "reset = make()", "reset = [reset][0]"],
        ["from math import gamma", "gamma = 2", "def reset(seed): return gamma"],
    ],
)
def test_a_name_that_is_replaced_on_purpose_stays_replaced(cells):
    names = {}
    exec(workbook.extract(PROJECT, "n", dict(enumerate(cells))).files["my_model.py"], names)
    assert names["reset"](0) == 2


def test_files_that_run_each_other_are_read_once(tmp_path):
    files = {"a.ipynb": notebook("%run b.ipynb", STAGE_ONE), "b.ipynb": notebook("%run a.ipynb", "%run missing.py")}
    assert b"def step" in read(tmp_path, files).files["my_model.py"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty file"),
        (notebook(SOLUTION)[:500], "JSON"),
        ("[" * 100_000, "JSON"),
        (json.dumps({"worksheets": []}), "version 3"),
        (notebook(SOLUTION).encode("utf-16"), "UTF-8"),
        (notebook("x = 1\n" * 100_000), "limit of 512 KB"),
    ],
    ids=["empty", "cut", "deep", "old", "utf-16", "long"],
)
def test_an_unreadable_notebook_is_named_with_its_cause(tmp_path, content, cause):
    (problem,) = read(tmp_path, {"workbook.ipynb": content}).problems
    assert problem.startswith("workbook.ipynb cannot be read") and cause in problem


@pytest.mark.parametrize("repeated", ["1+", "-", "y.", "(", "lambda:"])
@pytest.mark.parametrize("depth", [900, 2500, 60_000])
def test_code_too_deep_to_parse_does_not_stop_the_reader(tmp_path, repeated, depth):
    cell = f"x = {repeated * depth}y"
    submission = read(tmp_path, {"workbook.ipynb": notebook(cell, STAGE_ONE), "assessment.py": cell})
    assert b"def step" in submission.files["my_model.py"]


def test_a_character_that_cannot_be_encoded_keeps_its_value():
    source, _ = extracted("def result(): return 'a\ud800'")
    assert result_of(source) == "a\ud800"
