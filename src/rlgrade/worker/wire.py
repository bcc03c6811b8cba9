"""Messages between grader and worker: JSON and raw numeric arrays, never pickle, capped in size and depth."""

import json
import math
import struct
from collections.abc import Callable
from typing import IO, Any, TypeGuard

import numpy as np

MAX_JSON_BYTES = 8 * 2**20
MAX_ARRAY_BYTES = 64 * 2**20
MAX_JSON_DEPTH = 32
_SIZES = struct.Struct("!QQ")
_CONTAINERS = {dict, list}
_DTYPES = {np.dtype(code).name for code in "?bhiqBHIQefd"}


def parse_json(data: bytes, object_hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    """Parse JSON from a source that we do not trust. Raises ValueError with the cause."""
    if len(data) > MAX_JSON_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_JSON_BYTES // 2**20} MB")
    too_deep = ValueError(f"it is nested deeper than the limit of {MAX_JSON_DEPTH} levels")
    try:
        value = json.loads(data, object_hook=object_hook)
    except RecursionError:
        raise too_deep from None
    level = [value]
    for _ in range(MAX_JSON_DEPTH + 1):
        containers = [item for item in level if type(item) in _CONTAINERS]
        if not containers:
            return value
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    raise too_deep


def encode(message: dict[str, Any]) -> bytes:
    """Return a message as one frame: two sizes, the JSON, and the bytes of its arrays.

    Raises ValueError if it is too large or holds anything but plain data.
    """
    blobs = []

    def pack(value: Any) -> Any:
        array = np.asarray(value)
        if array.dtype.name not in _DTYPES:
            raise ValueError(f"{type(value).__name__} is not plain data")
        blobs.append(array.tobytes())
        return {"$array": array.dtype.name, "shape": array.shape}

    header = json.dumps(message, default=pack).encode()
    blob = b"".join(blobs)
    _check_sizes(len(header), len(blob))
    return _SIZES.pack(len(header), len(blob)) + header + blob


def read(stream: IO[bytes]) -> dict[str, Any]:
    """Read and decode the next message. Raises EOFError if the other side is gone, and ValueError for nonsense."""
    return decode(*read_frame(stream))


def read_frame(stream: IO[bytes]) -> tuple[bytes, bytes]:
    """Read the next frame, and return its JSON and its arrays' bytes without parsing either."""
    header_size, blob_size = _SIZES.unpack(_read_exactly(stream, _SIZES.size))
    _check_sizes(header_size, blob_size)
    return _read_exactly(stream, header_size), _read_exactly(stream, blob_size)


def decode(header: bytes, blob: bytes) -> dict[str, Any]:
    """Return the message in a frame, with its arrays restored. Raises ValueError if it is malformed."""
    offset = 0

    def unpack(value: dict[str, Any]) -> Any:
        nonlocal offset
        if "$array" not in value:
            return value
        dtype, shape = value["$array"], value.get("shape")
        is_known_dtype = isinstance(dtype, str) and dtype in _DTYPES
        if not (is_known_dtype and _is_shape(shape) and math.prod(shape) <= len(blob)):
            raise ValueError("it describes an array that it does not hold")
        array = np.frombuffer(blob, dtype, math.prod(shape), offset).reshape(shape)
        offset += array.nbytes
        return array

    message = parse_json(header, unpack)
    if not isinstance(message, dict):
        raise ValueError("it is not a message")
    return message


def _is_shape(value: object) -> TypeGuard[list[int]]:
    return isinstance(value, list) and len(value) <= 8 and all(type(n) is int and 0 <= n < 2**31 for n in value)


def _check_sizes(header: int, blob: int) -> None:
    if header > MAX_JSON_BYTES or blob > MAX_ARRAY_BYTES:
        raise ValueError(
            f"it is past the limit of {MAX_JSON_BYTES >> 20} MB of JSON, {MAX_ARRAY_BYTES >> 20} of arrays"
        )


def _read_exactly(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data
