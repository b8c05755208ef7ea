import ensurepip
import hashlib
import io
import random
import zipfile
from pathlib import Path

import pytest
from oracle import ask, refusal

SMALL = {
    "empty": b"",
    "folder/": b"",
    "folder/text": b"gpuenv " * 30,
    "noise": random.Random(0).randbytes(90),
    "decoy": b"PK\7\10" * 5 + b"PK\3\4PK\1\2PK\7",
    "one": b"x",
}
STYLES = [
    pytest.param(
        {"method": method, "descriptors": descriptors, "zip64": zip64}, id=f"{name}-{descriptors=}-{zip64=}"
    )
    for name, method in {"stored": zipfile.ZIP_STORED, "deflated": zipfile.ZIP_DEFLATED}.items()
    for descriptors in (False, True)
    for zip64 in (False, True)
]


class Pipe(io.BytesIO):
    """zipfile writes data descriptors when it cannot go back."""

    def seek(self, *_):
        raise OSError


@pytest.fixture
def write(tmp_path):
    def write_zip(files, method=zipfile.ZIP_STORED, descriptors=False, zip64=False, level=None):
        buffer = Pipe() if descriptors else io.BytesIO()
        with pytest.MonkeyPatch.context() as patch:
            if zip64:
                patch.setattr(zipfile, "ZIP64_LIMIT", 1)
            with zipfile.ZipFile(buffer, "w", method, compresslevel=level) as archive:
                archive.comment = b"a comment"
                for name, content in files.items():
                    with archive.open(name, "w", force_zip64=zip64) as member:
                        member.write(content)
        path = tmp_path / "test.zip"
        path.write_bytes(buffer.getvalue())
        return path

    return write_zip


def digests(path):
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        return {name: hashlib.sha256(archive.read(name)).hexdigest() for name in names}


@pytest.mark.parametrize("style", STYLES)
def test_every_chunk_size_gives_the_same_files(write, style):
    path = write(SMALL, **style)
    expected = digests(path)
    for chunk in range(1, path.stat().st_size + 1):
        assert ask("zip", file=path, chunk=chunk) == expected, chunk


@pytest.mark.parametrize("style", STYLES)
def test_truncation_at_any_byte_is_noticed(write, style):
    path = write(SMALL, **style)
    for length in range(path.stat().st_size):
        assert refusal("zip", file=path, length=length).code == "bad-archive", length


@pytest.mark.parametrize("style", STYLES)
def test_one_member_is_read_through_the_directory(write, style):
    path = write(SMALL, **style)
    for name, digest in digests(path).items():
        assert ask("zip-member", file=path, name=name) == digest
    assert ask("zip-member", file=path, name="absent") is None


@pytest.mark.parametrize("level", [0, 1, 9])
def test_files_that_end_around_the_size_of_the_buffers_inflate_whole(write, level):
    inputs = random.Random(level)
    text = bytes(inputs.choices(b"abcdefgh", k=20_000)) * 27
    sizes = [size + step for size in (1 << 16, 1 << 18, 1 << 19) for step in (-1, 0, 1, 300)]
    files = {
        f"{kind}{size}": content[:size]
        for size in sizes
        for kind, content in {"text": text, "zeros": bytes(size), "noise": inputs.randbytes(size)}.items()
    }
    path = write(files, zipfile.ZIP_DEFLATED, descriptors=True, level=level)
    expected = digests(path)
    for chunk in (61, 4096, 65_537, 1 << 24):
        assert ask("zip", file=path, chunk=chunk) == expected, chunk


@pytest.mark.parametrize(
    ("magic", "offset"),
    [
        pytest.param(b"PK\1\2", 16, id="central crc"),
        pytest.param(b"PK\1\2", 20, id="central compressed size"),
        pytest.param(b"PK\1\2", 24, id="central size"),
        pytest.param(b"PK\1\2", 42, id="central offset"),
        pytest.param(b"PK\1\2", 46, id="central name"),
        pytest.param(b"PK\3\4", 6, id="encryption flag"),
        pytest.param(b"PK\3\4", 8, id="method"),
        pytest.param(b"PK\3\4", 14, id="local crc"),
        pytest.param(b"PK\3\4", 30, id="local name"),
        pytest.param(b"PK\3\4", 34, id="contents"),
        pytest.param(b"PK\5\6", 16, id="directory's offset"),
    ],
)
def test_records_that_disagree_are_refused(write, magic, offset):
    path = write({"name": b"contents"})
    content = bytearray(path.read_bytes())
    content[content.index(magic) + offset] ^= 1
    path.write_bytes(content)
    assert refusal("zip", file=path).code == "bad-archive"


def test_a_file_that_the_directory_hides_is_refused(write):
    path = write({"shown": b"", "hidden": b""})
    content = path.read_bytes()
    path.write_bytes(content[: content.rindex(b"PK\1\2")] + content[content.index(b"PK\5\6") :])
    assert "does not list hidden" in refusal("zip", file=path).message


def test_a_second_zip_after_the_first_is_refused(write):
    """Installers that start from the end would see only the second."""
    first = write({"first": b""}).read_bytes()
    path = write({"second": b""})
    path.write_bytes(first + path.read_bytes())
    assert refusal("zip", file=path).code == "bad-archive"


def test_real_wheels_read_as_with_zipfile():
    folders = [Path(ensurepip.__file__).parent / "_bundled", Path("/usr/share/python-wheels")]
    wheels = [path for folder in folders for path in folder.glob("*.whl")]
    # Some builds of Python patch pip by appending a second directory, which is refused on purpose.
    wheels = [path for path in wheels if path.read_bytes().count(b"PK\5\6") == 1]
    if not wheels:
        pytest.skip("this Python comes with no wheels")
    for path in wheels:
        assert ask("zip", file=path, chunk=1460) == digests(path), path
