"""What the policy-promotion tests share: a registry whose episodes pay what each policy's table says."""

import io
import json
import runpy
import shutil
import sqlite3
import sys
from contextlib import closing, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from support import ROOT, write

from rlbase.errors import UsageError
from rlgrade.audit.variants import edited
from rlgrade.course import Project
from rlkit import from_arrays
from rlkit.promotion import cli

PROMOTION = Project(ROOT, "policy-promotion")
SOLUTION = SimpleNamespace(**runpy.run_path(str(PROMOTION.model_submission / "my_model.py")))
CLEAN, VIOLATES, CRASHES, GIVES_NAN, IS_LATE = range(1, 6)
# A policy's normaliser is its table: the mean is each run's reward, and the std says what else happens in that run.
SCRIPT = f"""
import json, os, sys
table = json.load(open(os.path.join(os.path.dirname(sys.argv[2]), "policy.json")))["normaliser"]
run = int(sys.argv[4]) // 1000 % len(table["mean"])
reward, event = table["mean"][run], table["std"][run]
if event == {CRASHES}:
    sys.exit("<b>fell</b> over")
reward, length = float("nan") if event == {GIVES_NAN} else reward, 11 if event == {IS_LATE} else 10
print(json.dumps(dict(reward=reward, length=length, violations=int(event == {VIOLATES}))))
"""
RULES = """schema = 1
name = "table"
version = 1
improvement = 1
tuning_seeds = [30, 31]
acceptance_seeds = [0, 1, 2]

[tasks.main]
environment = "table.py"
failure_score = -100
deadline = 10
"""
OLD, BETTER = [10, 10, 10], [15, 15.5, 16]


@dataclass
class Team:
    folder: Path

    @classmethod
    def start(cls, folder, *edits):
        return cls(write(folder, {"table.py": SCRIPT})).with_rules(*edits)

    @classmethod
    def deployed(cls, folder, *edits, rewards=OLD, **candidates):
        """With `old` deployed, and a decision on each candidate."""
        team = cls.start(folder, *edits)
        team.judge("old", rewards)
        assert team.run("promote", "old").code == 0
        for name, table in candidates.items():
            team.judge(name, table)
        return team

    @property
    def registry(self):
        return self.folder / "registry"

    @property
    def rules(self):
        return self.folder / "rules.toml"

    def with_rules(self, *edits):
        write(self.folder, {self.rules.name: edited(RULES, list(edits))})
        return self

    def copy(self, folder):
        return Team(shutil.copytree(self.folder, folder, dirs_exist_ok=True))

    def arguments(self, *arguments):
        return list(map(str, ["--registry", self.registry, *arguments]))

    def command(self, *arguments):
        return [sys.executable, "-m", "rlgrade", "registry", *self.arguments(*arguments)]

    def run(self, *arguments):
        """In this process, which saves a start of Python."""
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as errors:
            try:
                cli.app(self.arguments(*arguments), prog_name="rlgrade registry")
            except SystemExit as end:
                code = end.code
            except UsageError as error:
                code = 2
                errors.write(str(error))
        return SimpleNamespace(code=code, out=out.getvalue(), errors=errors.getvalue())

    def refusal(self, *arguments, code=6):
        done = self.run(*arguments)
        assert done.code == code, done
        return done.errors

    def policy(self, name, rewards, events=None, **action):
        table = {"mean": rewards, "std": events or [CLEAN] * len(rewards)}
        from_arrays([([[1] * len(rewards)] * 2, None)], table, **action).save(self.folder / name)
        return self.folder / name

    def freeze(self, name, rewards, events=None):
        done = self.run("freeze", self.policy(name, rewards, events), self.rules, "--name", name)
        assert done.code == 0, done
        return done.out.strip()

    def evaluate(self, name, *flags):
        done = self.run("evaluate", name, self.rules, "--json", *flags)
        record = json.loads(done.out or done.errors)
        assert done.code == {"accept": 0, "reject": 4, "inconclusive": 5}[record["decision"]]
        return record

    def judge(self, name, rewards, events=None):
        self.freeze(name, rewards, events)
        return self.evaluate(name)

    def history(self):
        return json.loads(self.run("history", "--json").out)

    def digest(self, name):
        return self.sql("SELECT content FROM records WHERE name = ?", f"name/{name}")[0][0].decode()

    def stored(self, name):
        return self.registry / "artifacts" / self.digest(name)

    def connect(self):
        return closing(sqlite3.connect(self.registry / "registry.sqlite", isolation_level=None))

    def sql(self, statement, *values):
        with self.connect() as connection:
            return connection.execute(statement, values).fetchall()


def unmet(record):
    return {name: verdict for name, verdict in record["criteria"].items() if verdict != "pass"}


def caveats(record):
    return "\n".join(record["does_not_prove"])
