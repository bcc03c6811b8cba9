"""The language-model project's small model, and run.py on it and on a Hugging Face model."""

import json
import re

import pytest
import torch
import toy_support
from hypothesis import given
from hypothesis import strategies as st
from support import LANGUAGE, ROOT, write

from rlgrade.course.loading import import_from

pytestmark = pytest.mark.xdist_group("language")
tokenizer, sampler, transformer, arithmetic = (
    import_from(LANGUAGE.folder, f"probes.{name}") for name in ("tokenizer", "sampler", "transformer", "arithmetic")
)
CHAT = tokenizer.CalculatorChat()
TASK = """
EXAMPLES = [{"prompt": f"{one} {two} {three}"} for one in "abc" for two in "abc" for three in "abc"]
SETTINGS = {"max_tokens": 3, "learning_rate": 0.02, "group_size": 8, "steps": 25}
def reward(example, text, finished):
    return text.split()[:1] == ["<script>alert(1)</script>"]
"""


def train(out, *arguments):
    return toy_support.rlgrade(
        "--course", ROOT, "run", LANGUAGE.name, "--implementation", "solution", "--out", out, *arguments
    )


@pytest.fixture(scope="module")
def chat_model(tmp_path_factory):
    from language_support import tiny_chat_model

    folder = tmp_path_factory.mktemp("chat-model")
    for part in tiny_chat_model():
        part.save_pretrained(folder)
    return folder


@given(st.lists(st.integers(0, len(tokenizer.VOCABULARY) - 1), max_size=12))
def test_encoding_keeps_any_text_and_the_calculator_answers_it(tokens):
    text = CHAT.decode(tokens)
    assert CHAT.decode(CHAT.encode(text)) == text and len(CHAT.encode(text)) <= 4 * len(tokens)
    assert re.fullmatch(r"<result>(\?|-?[0-9]+)</result>", CHAT.run_tool(text))


def test_encoding_again_changes_ids_and_the_calculator_runs_no_code():
    spelt = [tokenizer.IDS[letter] for letter in "so "]
    assert CHAT.encode(CHAT.decode(spelt)) == [tokenizer.IDS["so "]]
    assert CHAT.run_tool("hm <call>7-19</call>") == "<result>-12</result>"
    for text in (
        "<call>9**99999999</call>",
        "<call>__import__('os')</call>",
        "<call>1+2+3</call>",
        "<call>1+1</call>so",
    ):
        assert CHAT.run_tool(text) == "<result>?</result>"


def test_no_held_out_pair_is_trained_on_in_either_order():
    training, held_out = ({frozenset(re.split("[-+*]", one.expression)) for one in some} for some in arithmetic.sums())
    assert len(held_out) > 400 and not training & held_out


@pytest.mark.parametrize("kind", ["small", "hugging face"])
def test_the_sampler_draws_from_what_score_batch_scores(kind, monkeypatch):
    """With its cache and left padding, it has the probabilities that one pass over right-padded records gives."""
    from language_support import SOLUTION, tiny_chat_model

    network = transformer.warm_started() if kind == "small" else tiny_chat_model()[0].eval()
    chances, multinomial = [], torch.multinomial
    monkeypatch.setattr(torch, "multinomial", lambda rows, count: chances.append(rows) or multinomial(rows, count))
    torch.manual_seed(1)
    contexts = [CHAT.encode(text) for text in ("<ask>47*38=?", "<ask>2+3=?", "<end><ask>19-4=?")]
    if kind != "small":
        contexts = [[1, 7, 8, 9], [1, 7], [1, 0, 9]]
    rows = sampler.Sampler(SOLUTION, network, CHAT, 0.7, 6)(contexts)
    drawn = [SOLUTION.trim_generation(row, CHAT.end_ids + CHAT.call_ids) for row in rows]
    records = [
        {"tokens": a + b, "loss_mask": [0] * len(a) + [1] * len(b)} for a, b in zip(contexts, drawn, strict=True)
    ]
    batch = SOLUTION.pad_records(records, CHAT.pad_id, "right")
    scored = SOLUTION.score_batch(network, batch, 0.7)[batch["loss_mask"] == 1].exp().tolist()
    sampled = [chances[step][row, token].item() for row, own in enumerate(drawn) for step, token in enumerate(own)]
    assert len(sampled) > 6 and scored == pytest.approx(sampled, abs=1e-4)


@pytest.mark.long
def test_the_small_model_learns_and_its_page_marks_each_token(tmp_path, offline_page):
    done = train(tmp_path, "--steps", 25, "--set", "held_out_questions=48")
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads((tmp_path / "summary.json").read_text("utf-8"))["gain"]["low"] > 0.15
    offline_page.goto((tmp_path / "index.html").as_uri())
    assert offline_page.locator("figcaption").all_text_contents() == [
        "Reward",
        "Accuracy",
        "Length",
        "KL from the reference",
    ]
    classes = set(offline_page.locator(".transcript .token").evaluate_all("all => all.map(one => one.className)"))
    assert {"token prompt", "token tool", "token model up", "token model down"} <= classes
    assert not [name for name in classes if re.match("token (prompt|tool) ", name)]
    assert "<result>" in offline_page.locator(".transcript .tool").all_text_contents()


def test_a_hugging_face_model_learns_a_task_of_ones_own_and_its_text_stays_text(tmp_path, chat_model, offline_page):
    task = write(tmp_path, {"task.py": "\ufeff" + TASK.replace("\n", "\r\n")}) / "task.py"
    done = train(tmp_path / "out", "--model", chat_model, "--task", task)
    assert done.returncode == 0, done.stdout + done.stderr
    summary = json.loads((tmp_path / "out/summary.json").read_text("utf-8"))
    assert summary["gain"]["mean"] > 0.5 and len(summary["before"]["by_question"]) == 6
    offline_page.goto((tmp_path / "out/index.html").as_uri())
    assert "<script>alert(1)</script>" in offline_page.inner_text("main") and not offline_page.locator("script").count()

    assert train(tmp_path / "again", "--model", tmp_path / "out/model", "--task", task, "--steps", 1).returncode == 0
    assert json.loads((tmp_path / "again/summary.json").read_text("utf-8"))["before"]["means"]["accuracy"] > 0.5


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("del reward", "reward: is missing"),
        ("EXAMPLES[3] = {'question': 'a'}", "EXAMPLES[3].prompt: is missing"),
        ("1 / 0", "cannot be run: ZeroDivisionError"),
        ("SETTINGS['rate'] = 1", "rate: is not a known key"),
        ("HELD_OUT = [{'prompt': 'A  B c'}]", "every held-out prompt is also trained on"),
        ("reward = lambda example, text, finished: None", "reward gave TypeError"),
        ("reward = lambda example, text, finished: float('nan')", "finite number"),
    ],
)
def test_a_task_with_a_slip_is_refused_with_its_cause(tmp_path, chat_model, more, said):
    task = write(tmp_path, {"task.py": f"{TASK}{more}\n"}) / "task.py"
    done = train(tmp_path / "out", "--model", chat_model, "--task", task)
    assert done.returncode == 2 and said in done.stderr and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--task", "task.py"], "--task needs --model"),
        (["--device", "abacus"], "The device 'abacus' cannot be used"),
        (["--set", "max_tokens=100"], "128 positions"),
        (["--set", "method=mean"], "'sequence', 'token' or 'fixed'"),
        (["--model", ROOT / "docs"], "cannot be loaded"),
    ],
)
def test_bad_options_are_refused(tmp_path, arguments, said):
    done = train(tmp_path / "out", *arguments)
    assert done.returncode == 2 and said in done.stderr and not (tmp_path / "out").exists()


def test_a_summary_of_the_first_version_opens(tmp_path):
    summary, page = (import_from(LANGUAGE.folder, f"program.{name}") for name in ("summary", "page"))
    stored = (ROOT / "tests/stored/grpo-summary-1.json").read_bytes()
    opened = summary.Summary.model_validate_json(stored)
    assert json.loads(opened.model_dump_json()) == json.loads(stored)
    page.write(ROOT, tmp_path / "index.html", opened)
    assert "Transcripts" in (tmp_path / "index.html").read_text("utf-8")
