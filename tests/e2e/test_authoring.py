"""docs/authoring.md, followed to the letter with an installed package, outside the checkout."""

import json
import os
import re
import subprocess
import zipfile

from support import ROOT, installed, results, write

PAGE = (ROOT / "docs" / "authoring.md").read_text("utf-8")


def test_the_page_builds_a_course_that_audits_grades_and_hands_out(tmp_path):
    environment, work = installed(tmp_path), tmp_path / "elsewhere"
    files = dict(re.findall(r"^`([\w./]+)`\n\n```\w+\n(.*?)^```$", PAGE, re.DOTALL | re.MULTILINE))
    (script,) = re.findall(r"^```sh\n(.*?)^```$", PAGE, re.DOTALL | re.MULTILINE)
    write(work / "course", files)

    def shell(commands, cwd=work):
        env = os.environ | {"PATH": f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.run(["sh", "-ec", commands], cwd=cwd, env=env, capture_output=True, text=True)

    done = shell(script)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Audit of discounting" in done.stdout and results(work / "graded")["synthetic"]["overall"] == "accept"
    handout = zipfile.ZipFile(work / "course.zip").namelist()
    assert "rlgrade-course/projects/discounting/checks/recorded.json" in handout
    assert not [name for name in handout if re.search("reference|policy-evaluation", name)]

    typed_in = {"my_model.py": "def present_value(rewards, discount):\n    return 2.62\n"}
    write(work / "class" / "typed", typed_in | {"report.md": files["reference/discounting/submission/report.md"]})
    assert shell("rlgrade check discounting --implementation class/typed --course course").returncode == 0
    assert shell("RLGRADE_COURSE=course rlgrade grade class --project discounting --out graded").returncode == 0
    typed = results(work / "graded")["typed"]
    assert (typed["overall"], typed["stages"][0]["status"]) == ("revise", "fail")
    assert "The reward at index k" in json.dumps(typed)

    assert shell("rlgrade --course course start discounting").returncode == 0
    assert shell("rlgrade --course course check discounting").stdout.count("not implemented") == 2
    assert shell("rlgrade --course course assess --submission class/synthetic").returncode == 0
    assert shell("rlgrade --course course pack discounting --submission class/synthetic").returncode == 0

    lost = shell("rlgrade check discounting")
    assert lost.returncode == 2 and "--course DIR" in lost.stderr
    assert "is not a course" in shell("rlgrade --course class check discounting").stderr
