"""Networks that the plain format lacks go through ONNX, and then act as they did."""

import json
import shutil

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from support import ROOT, write
from torch import nn

import rlkit
from rlbase.errors import UsageError

pytestmark = pytest.mark.xdist_group("onnx")
RNG = np.random.default_rng(0)


class Remembering(nn.Module):
    def __init__(self):
        super().__init__()
        self.memory, self.last = nn.LSTM(4, 8), nn.Sequential(nn.LayerNorm(8), nn.GELU(), nn.Linear(8, 2))

    def forward(self, x, state):
        hidden, state = self.memory(x, state)
        return self.last(hidden), state


class Seeing(nn.Module):
    def __init__(self):
        super().__init__()
        self.eye, self.last = nn.Conv2d(3, 2, 3), nn.Linear(2 * 4 * 3 + 2, 3)

    def forward(self, seen):
        return self.last(torch.cat([self.eye(seen["image"]).relu().flatten(1), seen["speed"]], dim=1))


def test_a_recurrent_module_keeps_its_state_for_one_episode_in_the_sandbox(tmp_path):
    torch.manual_seed(3)
    network, start = Remembering(), (torch.full((1, 8), 0.5), torch.zeros(1, 8))
    rlkit.from_torch(network, observations=4, state=start).save(tmp_path)

    def plain_loop(seed):
        environment, state, total, ended = gymnasium.make("CartPole-v1"), start, 0, False
        observation, _ = environment.reset(seed=seed)
        while not ended:
            logits, state = network(torch.tensor(observation)[None], state)
            observation, reward, terminated, truncated, _ = environment.step(int(logits.argmax()))
            total, ended = total + reward, terminated or truncated
        return total

    answer = rlkit.evaluate(tmp_path, "CartPole-v1", seeds=range(6), cache=False)
    assert answer.rewards == [plain_loop(seed) for seed in range(6)] and len(set(answer.rewards)) > 1
    assert "onnxruntime" in answer.environment["software"]


def test_a_dictionary_with_an_image_is_taken_with_its_channels_first_or_last():
    network = Seeing()
    actor = rlkit.from_torch(network, observations={"image": (3, 6, 5), "speed": 2}).actor()
    image, speed = RNG.normal(size=(3, 6, 5)), RNG.normal(size=2)
    expected = network({"image": torch.tensor(image).float()[None], "speed": torch.tensor(speed).float()[None]})
    for layout in (image, image.transpose(1, 2, 0)):
        np.testing.assert_allclose(actor.outputs({"speed": speed, "image": layout}), expected.detach()[0], atol=1e-5)
    with pytest.raises(ValueError, match=r"has the shape \(5, 6, 3\)"):
        actor.outputs({"speed": speed, "image": image.T})


class Noisy(nn.Linear):
    def forward(self, x):
        return super().forward(x) + torch.rand(2)


class Branching(nn.Linear):
    def forward(self, x):
        return super().forward(x) if x.sum().item() > 0 else -super().forward(x)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (Noisy(4, 2), "other outputs than the original"),
        (Branching(4, 2), "cannot export this module|other outputs"),
        (nn.LSTM(4, 2), "several outputs.*give state="),
        (nn.Sequential(nn.Linear(5, 2), nn.GELU()), "does not run on a batch of one observation"),
    ],
)
def test_what_is_no_policy_is_refused(network, message):
    with pytest.raises(UsageError, match=message):
        rlkit.from_torch(network, observations=4)


def test_what_fits_the_plain_format_stays_in_it():
    policy = rlkit.from_torch(nn.Sequential(nn.Flatten(), nn.Linear(6, 2)), observations=(2, 3))
    assert list(policy.files) == ["weights.safetensors", "policy.json"]


@pytest.mark.long
def test_a_jax_function_with_a_state_and_a_dictionary_acts_as_it_did():
    weights = jnp.asarray(RNG.normal(size=(5, 3)), "float32")

    def network(seen, state):
        state = jnp.tanh(state + jnp.concatenate([seen["a"], seen["b"]]) @ weights)
        return jax.nn.gelu(state), state

    state = jnp.ones(3)
    actor = rlkit.from_jax(network, {"b": 2, "a": 3}, state=state).actor()
    for _ in range(5):
        seen = {"a": RNG.normal(size=3).astype("float32"), "b": RNG.normal(size=2).astype("float32")}
        expected, state = network(seen, state)
        np.testing.assert_allclose(actor.outputs(seen), expected, atol=1e-5)


def foreign_model(file, outputs=("logits",)):
    """A model as another framework writes it: with a free batch axis, and its weights in a second file."""
    weights = numpy_helper.from_array(np.array([[0, 0], [0, 0], [0, 1], [0, 1]], np.float32), "w")
    nodes = [helper.make_node("MatMul", ["x", "w"], [name]) for name in outputs]
    x, *results = (
        helper.make_tensor_value_info(one, TensorProto.FLOAT, ["batch", 4 if one == "x" else 2])
        for one in ("x", *outputs)
    )
    graph = helper.make_graph(nodes, "policy", [x], results, [weights])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.save(model, file, save_as_external_data=True, size_threshold=0)
    return file


def test_another_frameworks_file_plays_as_the_same_plain_policy_does(tmp_path):
    plain = rlkit.from_arrays([([[0, 0, 0, 0], [0, 0, 1, 1]], None)])
    policies = [
        plain,
        foreign_model(tmp_path / "a.onnx"),
        shutil.copytree(ROOT / "tests/stored/policy-2", tmp_path / "b"),
    ]
    rewards = [rlkit.evaluate(one, "CartPole-v1", 3, cache=False).rewards for one in policies]
    assert rewards[0] == rewards[1] == rewards[2] and min(rewards[0]) > 100
    with pytest.raises(UsageError, match="needs 6 observations"):
        rlkit.evaluate(policies[1], "Acrobot-v1", 2, cache=False)


def test_a_file_that_is_unclear_damaged_or_a_pickle_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"the outputs logits, value\. Name the logits"):
        rlkit.from_onnx(foreign_model(tmp_path / "two.onnx", ("logits", "value")))
    with pytest.raises(UsageError, match="cannot run this model"):
        rlkit.load_policy(write(tmp_path, {"pickled.onnx": b"\x80\x04K\x01."}) / "pickled.onnx")
    rlkit.from_onnx(tmp_path / "two.onnx", output="logits").save(tmp_path / "policy")
    manifest = json.loads((tmp_path / "policy/policy.json").read_bytes())
    with pytest.raises(UsageError, match="schema"):  # The grader reads learners' policies so, and runs no ONNX.
        rlkit.Policy.checked(manifest, (tmp_path / "policy/model.onnx").read_bytes())
    with pytest.raises(UsageError, match="half-written"):
        rlkit.load_policy(write(tmp_path / "policy", {"model.onnx": b"other"}))
