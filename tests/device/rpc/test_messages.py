import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdedge_device.errors import BoardError, InputError
from pdedge_device.replay.session import Session
from pdedge_device.rpc import agent, messages

quick = settings(derandomize=True, deadline=None, database=None, max_examples=100)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text("ab€ "), inner), max_leaves=8)
SOUND = messages.pack({"call": "memory", "arguments": {}, "codes": np.arange(40, dtype=np.uint16)})


def unpack(content):
    return messages.unpack(io.BytesIO(content).read)


def by_hand(text, attached=b"", version=1, text_size=None):
    attached = zlib.compress(attached)
    sizes = struct.pack("<HII", version, text_size or len(text), len(attached))
    return b"\x89PDE" + b"".join(part + struct.pack("<I", zlib.crc32(part)) for part in (sizes, text + attached))


def answers(*requests):
    agent.Agent(Session()).serve(io.BytesIO(b"".join(requests)).read, replies := io.BytesIO())
    return [unpack(messages.MAGIC + reply) for reply in replies.getvalue().split(messages.MAGIC)[1:]]


@quick
@given(VALUES)
def test_values_come_back_as_they_went(value):
    assert unpack(messages.pack(value)) == value


@pytest.mark.parametrize("array", [np.zeros(0, "u1"), np.arange(24, dtype="f4").reshape(4, 6).T, np.arange(9)[::2]])
def test_arrays_keep_their_type_and_shape(array):
    back, number = unpack(messages.pack([array, np.float32(1.5)]))
    assert back.dtype == array.dtype
    assert np.array_equal(back, array)
    assert number == 1.5


def test_the_documented_layout_is_read():
    assert unpack(by_hand(b'{"\\u0000": [1, 3]}', b"abcd")) == b"bc"


def test_a_banner_is_skipped_but_not_without_end():
    assert unpack(b"Welcome to PYNQ\x89P\n" + messages.pack(5)) == 5
    with pytest.raises(BoardError, match="login"):
        unpack(b"x" * 70_000)


def test_every_corrupted_or_missing_byte_is_noticed():
    for place in range(len(SOUND)):
        with pytest.raises((BoardError, EOFError)):
            unpack(SOUND[:place] + bytes([SOUND[place] ^ 0x10]) + SOUND[place + 1 :])
        with pytest.raises(EOFError):
            unpack(SOUND[:place])


def test_another_version_is_refused():
    with pytest.raises(BoardError, match=r"version 1, found 2.*pdedge flash"):
        unpack(by_hand(b"1", version=2))


def test_size_is_limited_at_both_ends(monkeypatch):
    with pytest.raises(BoardError, match="at most"):
        unpack(by_hand(b"1", text_size=2**31))
    monkeypatch.setattr(messages, "LARGEST_MESSAGE", 1000)
    with pytest.raises(InputError, match="at most"):
        messages.pack(bytes(1001))
    with pytest.raises(BoardError, match="outside"):
        unpack(by_hand(b'{"\\u0000": [0, 50000]}', bytes(50_000)))


@pytest.mark.parametrize("text", [b"[" * 50_000, b"\xff", b'{"\\u0000": [0, 8, "O", [1]]}', b'{"\\u0000": 3}'], ids=len)
def test_malformed_content_is_one_error(text):
    with pytest.raises(BoardError, match="well-formed"):
        unpack(by_hand(text, bytes(8)))


@quick
@given(VALUES | st.fixed_dictionaries({"call": st.sampled_from(["close", "__init__", 3]), "arguments": VALUES}))
def test_the_agent_outlives_any_request(request_):
    refusal, answer = answers(messages.pack(request_), SOUND)
    assert refusal["exit_status"] == 3
    assert set(answer["result"]) == {"resident", "peak"}


def test_a_corrupted_request_is_answered_and_ends_the_connection():
    [reply] = answers(SOUND[:-1] + b"?", SOUND)
    assert "checksum" in reply["error"]
