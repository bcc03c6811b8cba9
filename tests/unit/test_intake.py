import json
import os
import stat
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import notebook, write, zipped
from toy_support import PROJECT, REPORT, SOLUTION, STAGE_ONE, TEMPLATE

from rlbase.sandbox.limits import Limits
from rlgrade.audit.samples import complete
from rlgrade.intake import Refused, read_submission
from rlgrade.intake.names import learner_id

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


def test_several_folders_without_any_work_are_listed(tmp_path):
    with pytest.raises(Refused, match=r"new/my_model\.py, old/my_model\.py"):
        read(write(tmp_path, {"old/my_model.py": "", "new/my_model.py": ""}))


def entry(name, **attributes):
    info = zipfile.ZipInfo(name)
    for key, value in attributes.items():
        setattr(info, key, value)
    return info


@pytest.mark.parametrize(
    "files",
    [
        {"work.zip": zipped(WORK)},
        {"WORK.ZIP": zipped({f"übung/{name}": content for name, content in WORK.items()} | {"__MACOSX/._a": "x"})},
        {"work.zip": zipped({"./" + name.replace("/", "\\"): content for name, content in WORK.items()})},
        {"outer.zip": zipped({"inner.zip": zipped(WORK)})},
        {"work.zip": zipped(WORK | {f"env/{n}": b"x" * 2**15 for n in (*range(99), "pyvenv.cfg")})},
        WORK | {"older.zip": b"never opened"},
    ],
    ids=["plain", "macos", "windows", "nested", "environment", "beside"],
)
def test_a_zip_gives_the_clean_files(tmp_path, files):
    assert read(write(tmp_path, files)).files == WORK


def test_an_accent_from_macos_is_the_one_that_an_import_looks_for(tmp_path):
    unmarked = zipped(WORK | {"heXXlper.py": b""}).replace(b"heXXlper", "he\u0301lper".encode())
    assert "hélper.py" in read(write(tmp_path, {"work.zip": unmarked})).files


def test_a_report_beside_the_zip_joins_it_and_other_files_are_listed(tmp_path):
    found = read(write(tmp_path, {"code.zip": zipped(WORK), "report-1.md": "mine", "essay.pdf": "", ".git/HEAD": ""}))
    assert found.files["report.md"] == b"mine" and sorted(found.left_out) == [".git", "essay.pdf"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "work.zip cannot be unpacked"),
        (zipped(WORK)[:-9], "work.zip cannot be unpacked"),
        (zipped({entry("my_model.py"): b"mine"}).replace(b"mine", b"mind"), "Bad CRC"),
        (zipped(WORK | {"../x": ""}), "leaves its archive"),
        (zipped(WORK | {"a/../../x": ""}), "leaves its archive"),
        (zipped(WORK | {"..\\x": ""}), "leaves its archive"),
        (zipped(WORK | {"/x": ""}), "leaves its archive"),
        (zipped(WORK | {entry("link", external_attr=stat.S_IFLNK << 16): "x"}), "link is a symbolic link"),
        (zipped(WORK | {"helpers": ""}), "helpers twice"),
        (zipped(WORK | {"x" * 256: ""}), "255 in a name"),
        (zipped(WORK | {"zeros": bytes(2**21)}), "limit of 1 MB"),
        (zipped({f"{n}/{'x' * 60000}": "" for n in range(300)}), "limit of 16 MB"),
        (zipped({entry("my_model.py", compress_type=zipfile.ZIP_BZIP2): "x"}), "usual method"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_zip_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(Refused, match=cause):
        read(write(tmp_path, {"work.zip": content}))


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(zipped(WORK)) - 1), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_zip_is_read_or_refused_and_never_an_error_of_ours(tmp_path_factory, damage):
    content = bytearray(zipped(WORK))
    for place, value in damage:
        content[place] = value
    try:
        files = read(write(tmp_path_factory.getbasetemp() / "damaged", {"work.zip": bytes(content)})).files
    except Refused:
        return
    assert set(files.values()) <= {*WORK.values(), b""}


@pytest.mark.parametrize("name", ["My_Model.py", "my_model (1).py", "my_model-2.py", "my_model.py.txt", "a/MyModel.PY"])
@pytest.mark.parametrize("beside", [{}, {"my_model.py": TEMPLATE}])
def test_a_renamed_model_is_graded_with_a_note(tmp_path, name, beside):
    folder, _, file = name.rpartition("/")
    write(tmp_path / folder, {file: STAGE_ONE, "test_my_model.py": SOLUTION} | beside)
    found = read(tmp_path)
    assert found.files["my_model.py"] == STAGE_ONE.encode() and f"{file} is graded as my_model.py." in found.notes


def test_of_renamed_files_the_most_complete_is_graded_and_of_equals_the_exact_name(tmp_path):
    found = read(write(tmp_path, {"my_model.py": STAGE_ONE, "my_model (1).py": SOLUTION}))
    assert found.files["my_model.py"] == SOLUTION.encode()
    assert found.warnings == ["my_model.py is not used for my_model.py: my_model (1).py is more complete."]
    half_done = REPORT.partition("### S1")[0]
    found = read(write(tmp_path, {"my_model.py": SOLUTION + "#", "report-1.md": half_done, "Report.md": REPORT}))
    assert found.files["my_model.py"].endswith(b"#") and found.files["report.md"] == REPORT.encode()
    assert [warning.split(" is not used")[0] for warning in found.warnings] == ["my_model (1).py", "report-1.md"]


def test_of_equally_complete_files_the_one_that_made_the_evidence_is_graded(tmp_path):
    evidence = (PROJECT.model_submission / "evidence.json").read_bytes()
    other = SOLUTION.replace("GOAL", "END")
    found = read(write(tmp_path, {"my_model.py": other, "my_model-1.py": SOLUTION, "evidence.json": evidence}))
    assert found.files["my_model.py"] == SOLUTION.encode()


@pytest.mark.parametrize("early", ["", "new/"])
def test_of_several_folders_the_most_complete_is_graded(tmp_path, early):
    found = read(write(tmp_path, {f"{early}my_model.py": STAGE_ONE, "final/my_model.py": SOLUTION}))
    assert found.files["my_model.py"] == SOLUTION.encode() and "The code in final/ is graded" in found.warnings[0]


WHOLE = complete(PROJECT)
CORRECTED = {"report.md": REPORT.replace("Four cells", "Just four cells").encode()}
OTHER_MODEL = {"my_model.py": SOLUTION.replace("GOAL", "END").encode()}
EARLY_EVIDENCE = json.dumps({"project": PROJECT.name, "tasks": {"endings": {}}})


@pytest.mark.parametrize(
    ("beside", "replaced", "is_a_guess"),
    [
        ({"my_model.py": SOLUTION}, {}, False),
        ({"my_model.py": STAGE_ONE}, {}, True),
        (OTHER_MODEL, {}, True),
        ({"lab.ipynb": notebook(SOLUTION)}, {}, True),
        ({"protocol.toml": WHOLE["protocol.toml"].replace(b"9004", b"9005")}, {}, True),
        (CORRECTED, CORRECTED, True),
        ({"z.zip": zipped(WHOLE | OTHER_MODEL | {"evidence.json": EARLY_EVIDENCE})}, {}, True),
    ],
    ids=["copy", "early", "without evidence", "notebook", "protocol", "corrected report", "earlier zip"],
)
def test_a_whole_zip_is_graded_whatever_lies_beside_it_and_a_correction_joins_it(
    tmp_path, beside, replaced, is_a_guess
):
    found = read(write(tmp_path, {"work.zip": zipped(WHOLE)} | beside))
    assert {name: found.files[name] for name in WHOLE} == WHOLE | replaced and bool(found.warnings) == is_a_guess


def test_a_loose_model_that_is_further_on_takes_the_rest_from_the_zip(tmp_path):
    found = read(write(tmp_path, {"work.zip": zipped(WHOLE | {"my_model.py": STAGE_ONE}), "my_model.py": SOLUTION}))
    assert {name: found.files[name] for name in WHOLE} == WHOLE


def test_a_zip_past_a_limit_does_not_cost_the_code_beside_it(tmp_path):
    found = read(write(tmp_path, {"my_model.py": STAGE_ONE, "data.zip": zipped({"zeros": bytes(2**21)})}))
    assert list(found.files) == ["my_model.py"] and "limit of 1 MB" in found.warnings[0]


BLANK_REPORT = (PROJECT.template / "report.md").read_text("utf-8")
CODE = {"my_model.py": STAGE_ONE}


@pytest.mark.parametrize(
    "files",
    [
        {"a.zip": zipped({"lab.ipynb": notebook(STAGE_ONE)}), "report.md": "mine"},
        {"a.zip": zipped(CODE | {"report.md": BLANK_REPORT.replace("\n", "\r\n")}), "report.md": "mine"},
        {"a.zip": zipped(CODE | {"report.md": "mine"}), "my_model.py": TEMPLATE},
        {"code.zip": zipped(CODE), "evidence.zip": zipped({"report.md": "mine"})},
        {"code/my_model.py": STAGE_ONE, "docs/report.md": "mine"},
        dict.fromkeys(["lab.zip", "lab (1).zip"], zipped(CODE | {"report.md": "mine"})),
        {"my_model.py": TEMPLATE, "report.md": BLANK_REPORT, "mine/my_model.py": STAGE_ONE, "mine/report.md": "mine"},
        {"a.zip": zipped(CODE), "broken.zip": "PK", "report.md": "mine"},
        {"lab1_final.py": STAGE_ONE, "plot.py": "import matplotlib", "report.md": "mine"},
        {"my_model.py": TEMPLATE, "workbook.ipynb": notebook(STAGE_ONE), "old/my_model.py": "", "report.md": "mine"},
    ],
    ids=lambda files: ", ".join(files),
)
def test_scattered_work_is_put_together(tmp_path, files):
    found = read(write(tmp_path, files))
    assert b"not terminated and" in found.files["my_model.py"] and found.files["report.md"] == b"mine"


def test_a_second_written_report_gets_a_note(tmp_path):
    found = read(write(tmp_path, {"a.zip": zipped(CODE | {"report.md": "zipped"}), "report.md": "loose"}))
    assert (
        found.files["report.md"] == b"zipped" and "report.md is not used, though it could be report.md." in found.notes
    )


def test_a_renamed_notebook_is_read(tmp_path):
    assert b"def step" in read(write(tmp_path, {"Lab 1 (2).ipynb.txt": notebook(STAGE_ONE)})).files["my_model.py"]


@given(st.binary(min_size=1, max_size=255).map(os.fsdecode) | st.text(min_size=1))
def test_any_folder_name_gives_a_safe_file_name(name):
    learner = learner_id(name, unique=True)
    assert 0 < len(learner.encode()) <= 200 and not set(learner) & set('/\\\0\n<>"') and learner[0] != "."
