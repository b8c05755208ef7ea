"""bzip2 and xz are decoded on several threads, and must give what Python's decoders do."""

import bz2
import lzma
import random
import subprocess

import pytest
from kit.files import tar
from store.store_harness import stored

NOISE = random.Random(0).randbytes(700_000)


def unpacked(shop, compressed):
    return stored(shop.fetch(shop.publish_tar(compressed)), "data").read_bytes()


def in_blocks(data):
    return subprocess.check_output(["xz", "-0", "-T2", "--block-size=100000"], input=data)


def in_two(compress):
    return lambda data: compress(data[:1000]) + compress(b"") + compress(data[1000:])


FORMS = {
    "bzip2": lambda data: bz2.compress(data, 1),
    "bzip2 in several streams": in_two(bz2.compress),
    "xz": lambda data: lzma.compress(data, preset=0),
    "xz in blocks": in_blocks,
    "xz in several streams": in_two(in_blocks),
}


@pytest.mark.parametrize("compress", FORMS.values(), ids=FORMS)
def test_many_blocks_come_out_in_order(shop, compress):
    content = NOISE + bytes(12_000_000) + NOISE[::-1]
    assert unpacked(shop, compress(tar({"data": content}))) == content


@pytest.mark.parametrize("marker", ["314159265359", "177245385090"])
def test_a_marker_inside_a_bzip2_block_does_not_cut_it(shop, marker):
    """A block lists the byte values that it uses as a bitmap, which is made to spell the marker."""
    values = [value for value in range(48) if int(marker, 16) >> (47 - value) & 1]
    content = bytes(values) * 20_000
    compressed = bz2.compress(tar({"data": content}), 1)
    bits = f"{int.from_bytes(compressed, 'big'):b}"
    most_real_ones = len(content) // 100_000 + 1 if marker == "314159265359" else 1
    assert bits.count(f"{int(marker, 16):048b}") > most_real_ones
    assert unpacked(shop, compressed) == content


@pytest.mark.parametrize("form", ["bzip2", "xz", "xz in blocks"])
@pytest.mark.parametrize("place", [0.001, 0.3, 0.9])
def test_damage_and_a_cut_are_refused(shop, form, place):
    whole = FORMS[form](tar({"data": NOISE}))
    at = int(len(whole) * place)
    shop.refuses(shop.publish_tar(whole[:at]), "bad-archive")
    shop.refuses(shop.publish_tar(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]), "bad-archive")
