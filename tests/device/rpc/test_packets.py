from hypothesis import given, settings
from hypothesis import strategies as st

from pdedge_device.rpc.packets import FROM_BOARD, FROM_HOST, LARGEST_CHUNK, Packet, Stream, decode, encode

FATES = st.lists(st.tuples(st.sampled_from(["arrives", "lost", "damaged", "comes again late"]), st.integers(1, 90)))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.binary(max_size=600), st.binary(max_size=600), FATES)
def test_both_streams_arrive_whole_whatever_befalls_their_packets(request, reply, fates):
    ends, late = (Stream(), Stream()), []
    ends[0].queue(request)
    ends[1].queue(reply)
    for turn, (fate, chunk) in enumerate(fates + [("arrives", LARGEST_CHUNK)] * 4):
        sender, receiver = ends[turn % 2], ends[1 - turn % 2]
        line = bytearray(encode(FROM_HOST, sender.packet(1, chunk)))
        if fate == "damaged":
            line[2 + chunk % 20] ^= 1
        packet = decode(FROM_HOST, b"[ 1.5] mmc0: #1 " + bytes(line))
        assert (packet is None) == (fate == "damaged")
        if packet and fate != "lost":
            receiver.absorb(packet)
        if fate == "comes again late":
            late.append((receiver, packet))
    for receiver, packet in late:
        assert not receiver.absorb(packet)
    assert (ends[1].unread, ends[0].unread, ends[0].unsent, ends[1].unsent) == (request, reply, b"", b"")


@settings(derandomize=True, deadline=None)
@given(st.binary())
def test_noise_is_never_a_packet(noise):
    assert decode(FROM_BOARD, FROM_BOARD + noise) is None


def test_the_longest_line_fits_a_tty_and_is_a_comment_to_a_shell():
    line = encode(FROM_HOST, Packet(255, LARGEST_CHUNK, False, 2**40, 2**40, b"\n" * LARGEST_CHUNK))
    assert len(line) < 4096 and line.startswith(b"#") and line.count(b"\n") == 1
