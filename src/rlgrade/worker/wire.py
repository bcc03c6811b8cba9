"""Messages between grader and worker: JSON and raw numeric arrays, never pickle, capped in size and depth."""

import json
import math
import struct
from collections.abc import Callable
from typing import IO, Any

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
    """The next message. Raises EOFError when the other side is gone, ValueError when it sent nonsense."""
    return decode(*read_frame(stream))


def read_frame(stream: IO[bytes]) -> tuple[bytes, bytes]:
    header_size, blob_size = _SIZES.unpack(_read_exactly(stream, _SIZES.size))
    _check_sizes(header_size, blob_size)
    return _read_exactly(stream, header_size), _read_exactly(stream, blob_size)


def decode(header: bytes, blob: bytes) -> dict[str, Any]:
    offset = 0

    def unpack(value: dict[str, Any]) -> Any:
        nonlocal offset
        if "$array" not in value:
            return value
        dtype, shape = value["$array"], value.get("shape")
        sized = isinstance(shape, list) and len(shape) <= 8 and all(type(n) is int and 0 <= n < 2**31 for n in shape)
        if not (isinstance(dtype, str) and dtype in _DTYPES and sized and math.prod(shape or []) <= len(blob)):
            raise ValueError("it describes an array that it does not hold")
        array = np.frombuffer(blob, dtype, math.prod(shape or []), offset).reshape(shape)
        offset += array.nbytes
        return array

    message = parse_json(header, unpack)
    if not isinstance(message, dict):
        raise ValueError("it is not a message")
    return message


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
