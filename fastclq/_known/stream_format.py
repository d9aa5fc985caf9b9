"""A stream as bytes, for files and pickles. docs/streams.md describes the format."""

import struct
import zlib

import numpy as np

from .. import _kernels
from .means import KnownMean

MAGIC = b"FCLQSTRM"
EXACT, ESTIMATED = 1, 2  # the versions. The second ends with the means' errors
HEADER = struct.Struct("<8sII")  # the magic, the version and the CRC-32 of all that follows

# The kernels' `Stream` struct.
STATE = np.dtype([("reals", "<f8", 10_251), ("counts", "<u4", 2**22)])
NATIVE_STATE = STATE.newbyteorder("=")


def encode(means: tuple[KnownMean, KnownMean], state: _kernels.StreamState) -> bytes:
    sizes = np.array([mean.weights.size for mean in means], "<u8")
    projections = [np.append(mean.weights, mean.offset).astype("<f8") for mean in means]
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    errors = np.array([mean.error for mean in means], "<f8")
    version = ESTIMATED if errors.any() else EXACT
    parts = [sizes, *projections, state.memory.view(NATIVE_STATE).astype(STATE, copy=False)]
    parts += [errors] if version == ESTIMATED else []
    body = b"".join(
        [*(packer.compress(part.view(np.uint8).data) for part in parts), packer.flush()]
    )
    return HEADER.pack(MAGIC, version, zlib.crc32(body)) + body


def decode(data: bytes, name: str) -> tuple[tuple[KnownMean, KnownMean], _kernels.StreamState]:
    """The means and the state, or an error that calls the data by `name`."""
    if len(data) < HEADER.size or not data.startswith(MAGIC):
        raise ValueError(f"{name} is not a saved fastclq stream, or its start is damaged")
    _, version, checksum = HEADER.unpack_from(data)
    if version not in (EXACT, ESTIMATED):
        raise ValueError(
            f"{name} has stream format {version}, and this fastclq reads formats 1 and 2. "
            "Either it is damaged, or it needs a newer fastclq"
        )
    try:
        if zlib.crc32(data[HEADER.size :]) != checksum:
            raise ValueError("its checksum does not match")
        return _unpack(zlib.decompress(data[HEADER.size :]), 2 if version == ESTIMATED else 0)
    except (ValueError, zlib.error) as error:
        raise ValueError(f"{name} is damaged: {error}. Use another copy of it") from None


def _unpack(body: bytes, extra: int) -> tuple[tuple[KnownMean, KnownMean], _kernels.StreamState]:
    p, q = np.frombuffer(body, "<u8", 2).tolist()
    if len(body) != 8 * (4 + p + q + extra) + STATE.itemsize:
        raise ValueError("its size does not match its contents")
    x, y = np.split(np.frombuffer(body, "<f8", p + q + 2, 16).astype(np.float64), [p + 1])
    stored = np.frombuffer(body, STATE, 1, 8 * (4 + p + q))
    errors = struct.unpack("<2d", body[-16:]) if extra else (0.0, 0.0)
    a, b = stored["reals"][0, :2].tolist()
    state = _kernels.StreamState(a, b)
    state.memory.view(NATIVE_STATE)[:] = stored
    theta = KnownMean("theta", x[:p], float(x[p]), a, errors[0])
    eta = KnownMean("eta", y[:q], float(y[q]), b, errors[1])
    return (theta, eta), state
