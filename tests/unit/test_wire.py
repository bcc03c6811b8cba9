import io
import json
import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from rlgrade.worker import wire

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "shape"]), inner, max_size=2),
    max_leaves=8,
)


def frame(header, blob=b""):
    return io.BytesIO(struct.pack("!QQ", len(header), len(blob)) + header + blob)


@given(
    JSON,
    arrays(st.sampled_from(["bool", "int8", "uint32", "float32", "float64"]), array_shapes(min_dims=0, min_side=0)),
)
def test_a_message_arrives_as_it_was_sent(value, array):
    message = wire.read(io.BytesIO(wire.encode({"value": value, "arrays": [array, array.T]})))
    assert message["value"] == value
    for sent, received in zip([array, array.T], message["arrays"], strict=True):
        np.testing.assert_array_equal(received, sent, strict=True)


@given(JSON | st.sampled_from(["float64", "object"]), JSON | st.lists(st.integers(-2, 2**40)), st.binary(max_size=40))
def test_a_forged_array_is_numbers_from_its_own_frame_or_a_value_error(dtype, shape, blob):
    with suppress(ValueError):
        array = wire.read(frame(json.dumps({"x": {"$array": dtype, "shape": shape}}).encode(), blob))["x"]
        assert array.dtype.kind in "biuf" and array.nbytes <= len(blob)


def test_objects_are_never_sent():
    with pytest.raises(ValueError, match="not plain data"):
        wire.encode({"x": np.array([object()])})


def test_a_huge_frame_is_refused_from_its_header_alone():
    with pytest.raises(ValueError, match="limit"):
        wire.read(io.BytesIO(struct.pack("!QQ", 2, 2**40)))


@pytest.mark.parametrize("depth", [33, 100_000])
def test_deep_json_is_refused(depth):
    assert wire.parse_json(b"[" * 32 + b"]" * 32)
    with pytest.raises(ValueError, match="32 levels"):
        wire.parse_json(b"[" * depth + b"]" * depth)
