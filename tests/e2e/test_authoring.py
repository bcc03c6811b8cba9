"""The tutorial in docs/authoring.md, followed to the letter with an installed package, outside the checkout."""

import json
import os
import re
import subprocess
import zipfile

import pytest
from support import ROOT, edit, installed, results, write

TUTORIAL = (ROOT / "docs" / "authoring.md").read_text("utf-8").partition("\n## Reference")[0]
STEP = re.compile(r"^(?:Add to `([\w./]+)`:\n\n)?```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


@pytest.mark.long
def test_the_tutorial_builds_a_course_that_audits_grades_and_hands_out(tmp_path):
    environment, work = installed(tmp_path), write(tmp_path / "elsewhere", {})

    def shell(commands):
        env = os.environ | {"PATH": f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.run(["sh", "-ec", commands], cwd=work, env=env, capture_output=True, text=True)

    for file, language, text in STEP.findall(TUTORIAL):
        if file:
            write(work / "course", {file: (work / "course" / file).read_text("utf-8") + f"\n\n{text}"})
        elif language == "sh":
            done = shell(text)
            assert done.returncode == 0, done.stdout + done.stderr
        else:
            promised_finding = text
    assert "4 of 4  The exercises' mistaken forms" in done.stdout
    assert results(work / "graded")["synthetic"]["overall"] == "accept"
    handout = zipfile.ZipFile(work / "course.zip").namelist()
    assert "rlgrade-course/projects/discounting/checks/exercises.json" in handout
    assert not [name for name in handout if re.search("reference|policy-evaluation", name)]

    model = {file.name: file.read_text("utf-8") for file in (work / "class" / "synthetic").glob("*.*")}
    edit(write(work / "reversed", model) / "my_model.py", "found[::-1]", "found")
    assert promised_finding in shell("rlgrade --course course check discounting --implementation reversed").stdout

    recorded = json.loads((work / "course/projects/discounting/checks/exercises.json").read_text("utf-8"))
    public = {repr(list(case["arguments"].values())): case["expected"] for case in recorded["exercises"][0]["cases"]}
    look_up = f"def present_value(*given):\n    return {public}.get(repr(list(given)), {{}}).get('result', 0)\n"
    typed_in = model["my_model.py"].replace("def present_value(", f"{look_up}\n\ndef unused(")
    write(work / "class" / "typed", model | {"my_model.py": typed_in})
    assert shell("rlgrade check discounting --implementation class/typed --course course").returncode == 0
    assert shell("RLGRADE_COURSE=course rlgrade grade class --project discounting --out graded").returncode == 0
    typed = results(work / "graded")["typed"]
    assert (typed["overall"], typed["stages"][0]["status"]) == ("revise", "fail")
    assert "The reward at index k" in json.dumps(typed)

    assert shell("rlgrade --course course start discounting").returncode == 0
    assert shell("rlgrade --course course check discounting").stdout.count("not implemented") == 3
    assert shell("rlgrade --course course assess --submission class/synthetic").returncode == 0
    assert shell("rlgrade --course course pack discounting --submission class/synthetic").returncode == 0

    lost = shell("rlgrade check discounting")
    assert lost.returncode == 2 and "--course DIR" in lost.stderr
    assert "is not a course" in shell("rlgrade --course class check discounting").stderr
