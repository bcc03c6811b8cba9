"""Installed outside the checkout, the grader works and a submission still cannot read the reference or the rules."""

import pytest
from support import PROJECT, STAGE_ONE, installed, messages, results, run, write

from rlbase.sandbox.backends import why_unusable


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.long)])
def test_an_installed_grader_grades_and_hides_its_reference(tmp_path, source):
    environment = installed(tmp_path, source)
    (packages,) = environment.glob("lib/python*/site-packages")
    key = packages / "rlgrade_course" / "reference" / PROJECT.name / "answers.toml"
    assert key.is_file()
    secrets = {"key": key}
    if source == "wheel":  # Both sources install the same files.
        rules = packages / "rlkit" / "rules"
        (bytecode,) = rules.glob("__pycache__/multi_agent.*.pyc")
        secrets |= {"rules": rules / "multi_agent.py", "bytecode": bytecode}
    models = {f"{name}/my_model.py": f"open({str(file)!r})\n{STAGE_ONE}" for name, file in secrets.items()}
    write(tmp_path / "class", models | {"honest/my_model.py": STAGE_ONE})
    backends = [name for name in ("bubblewrap", "sandlock") if not why_unusable(name)]
    for backend in backends if source == "wheel" else backends[:1]:
        flags = ["--project", PROJECT.name, "--out", backend, "--sandbox", backend]
        run(environment / "bin" / "rlgrade", "grade", "class", *flags, cwd=tmp_path)
        stages = {name: result["stages"][0] for name, result in results(tmp_path / backend).items()}
        assert stages["honest"]["status"] == "pass" and (tmp_path / backend / "index.html").exists()
        for name, file in secrets.items():
            assert file.is_file() and stages[name]["status"] == "fail" and file.name in messages(stages[name])
    assert list(tmp_path.glob("*/index.html"))
    run(environment / "bin" / "rlgrade", "start", PROJECT.name, cwd=tmp_path)
    assert (tmp_path / "projects" / PROJECT.name / "my_model.py").is_file()
