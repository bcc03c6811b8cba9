"""`rlgrade evaluate watch`, with a trainer that writes its files slowly, badly or again."""

import json
import signal
import subprocess
import sys
from types import SimpleNamespace

from support import INTERRUPTIBLE, python, until, write

from rlkit import from_arrays
from rlkit.evaluation import watching

WATCH = ["-m", "rlgrade", "evaluate", "watch", "--episodes", "2"]
LEFT, RIGHT = (from_arrays([([[0, 0, 0], [logit] * 3], None)]) for logit in (-1, 1))


def answer_in(update):
    try:
        return json.loads((update / "answer.json").read_bytes())
    except FileNotFoundError:
        return {}


def test_each_whole_update_is_answered_and_no_half_written_one(tmp_path):
    manifest, weights = "policy.json", "weights.safetensors"
    halves = {
        "1": RIGHT.files | {weights: RIGHT.weights[:-8]},
        "2": RIGHT.files | {manifest: RIGHT.files[manifest][:50]},
        "3": {manifest: RIGHT.files[manifest]},
        "4": LEFT.files | {weights: RIGHT.weights},
        ".5": RIGHT.files,
    }
    for name, files in halves.items():
        write(tmp_path / name, files)
    with subprocess.Popen([*INTERRUPTIBLE, sys.executable, *WATCH, tmp_path], stdout=subprocess.PIPE) as watcher:
        try:
            # Updates are taken in order, so the answer to a later one shows that these were passed over.
            LEFT.save(latest := tmp_path / "latest")
            assert until(lambda: answer_in(latest), watcher)["rewards"] == [-0.08, -0.08]
            assert (latest / "index.html").is_file()
            assert all({path.name for path in (tmp_path / name).iterdir()} == set(halves[name]) for name in halves)
            for name in ("1", "2", "3", "4", "latest"):
                write(tmp_path / name, RIGHT.files)
            for update in (tmp_path / name for name in ("1", "2", "3", "4", "latest")):
                until(lambda update=update: (answer_in(update).get("mean") or 0) > 0.97, watcher)
                assert answer_in(update)["weights_sha256"] == RIGHT.manifest.weights_sha256
        finally:
            watcher.send_signal(signal.SIGINT)
    assert watcher.returncode == 0 and not answer_in(tmp_path / ".5")


def test_a_bad_update_gets_a_refusal_and_holds_up_no_other(tmp_path):
    write(tmp_path / "1", LEFT.files | {"weights.safetensors": b"cut", "answer.json": "{}"})
    from_arrays([([[1]], None)]).save(tmp_path / "2")
    write(tmp_path / "3", LEFT.files | {"index.html/in_the_way": ""})
    write(tmp_path / "4", LEFT.files | {"refusal.json": "{}"})
    done = python(*WATCH, write(tmp_path, {"notes.txt": "", "logs/loss.csv": ""}), "--once")
    refusals = {file.parent.name: json.loads(file.read_bytes()) for file in tmp_path.glob("*/refusal.json")}
    assert done.returncode == 2 and "3 cannot be answered" in done.stdout and sorted(refusals) == ["1", "2"]
    assert "half-written" in refusals["1"]["problem"] and "needs 3 observations" in refusals["2"]["problem"]
    assert [file.parent.name for file in tmp_path.glob("*/answer.json")] == ["4"] and refusals["1"]["schema"] == 1
    assert answer_in(tmp_path / "4")["mean"] == -0.08


def test_an_update_that_stays_half_written_is_refused_after_thirty_seconds(tmp_path, monkeypatch):
    update, clock = write(tmp_path / "1", {"weights.safetensors": LEFT.weights}), SimpleNamespace(now=0)

    def sleep(seconds):
        if (update / "refusal.json").exists() or clock.now > 100:
            raise KeyboardInterrupt
        clock.now += 1

    monkeypatch.setattr(watching, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep))
    assert watching.Watcher(None, tmp_path, None).run(once=False) == 0 and clock.now == 30
    assert "has no policy.json" in (update / "refusal.json").read_text("utf-8")
