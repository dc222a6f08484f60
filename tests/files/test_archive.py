"""A saved file cannot make its reader allocate much more than the file's own size."""

import io
import json
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest

from treadle import FormatError
from treadle.files.archive import MANIFEST, MAX_INFLATION, archive_bytes, read_archive, read_fields


def npy(shape, descr="<f4", data=b""):
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue() + data


def archive(member, compression=zipfile.ZIP_STORED, references=1, padding=0):
    content = {f"a{index}": {"$array": "0.npy"} for index in range(references)}
    manifest = json.dumps({"format": "treadle world", "version": 1, "content": content}) + " " * padding
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression, compresslevel=1) as target:
        target.writestr(MANIFEST, manifest)
        target.writestr("0.npy", member)
    return file.getvalue()


def assert_refused(content, message, most_bytes=1 << 20):
    tracemalloc.start()
    try:
        with pytest.raises(FormatError, match=message):
            read_archive(content, "world", lambda tree: read_fields(tree, np.dtype([("a0", np.float32)])))
        assert tracemalloc.get_traced_memory()[1] < most_bytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "member",
    [
        npy((10**14, 3), data=bytes(12)),
        npy((10**8,), data=bytes(12)),
        npy((100, 100, 100, 100), data=bytes(12)),
        npy((2**70,)),
        npy((-1,), data=bytes(12)),
        npy((10**14, 0)),
        npy((10**14,), "|V0"),
        npy((1,), "|V1000000000"),
        npy((2,), data=bytes(12)),
    ],
    ids=["huge", "large", "many axes", "overflow", "negative", "empty", "empty items", "huge item", "short"],
)
def test_a_shape_that_the_data_does_not_match_is_refused(member):
    assert_refused(archive(member), "claims the shape")


def test_a_header_that_is_cut_short_is_refused():
    assert_refused(archive(npy((3,), data=bytes(12)).replace(b"}", b" ")), "damaged")


@pytest.fixture(scope="module")
def inflating():
    count = MAX_INFLATION // 2
    return archive(npy((count,), data=bytes(4 * count)), zipfile.ZIP_DEFLATED)


def test_an_array_that_inflates_hugely_is_refused(inflating):
    assert_refused(inflating, "larger than the file")


def test_an_array_that_inflates_past_its_stated_size_is_refused(inflating):
    content = bytearray(inflating)
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, 1000)
    assert_refused(bytes(content), "CRC", most_bytes=4 << 20)


def test_a_manifest_that_inflates_hugely_is_refused():
    assert_refused(archive(b"", zipfile.ZIP_DEFLATED, padding=2 * MAX_INFLATION), "larger than the file")


def test_an_array_counts_each_time_that_the_manifest_names_it():
    content = archive(npy((1 << 18,), data=bytes(1 << 20)), references=1000)
    assert_refused(content, "larger than the file", most_bytes=2 * MAX_INFLATION)


def test_compression_with_no_limit_on_its_output_is_refused():
    assert_refused(archive(npy((3,), data=bytes(12)), zipfile.ZIP_BZIP2), "other than deflate")


def test_a_deflated_file_opens():
    content = archive(npy((10_000,), data=np.ones(10_000, "<f4").tobytes()), zipfile.ZIP_DEFLATED)
    assert read_archive(content, "world", dict)["a0"].tolist() == [1] * 10_000


@pytest.mark.parametrize("array", [np.zeros((5, 0, 4)), np.array(2.0), np.arange(6).reshape(2, 3).T])
def test_empty_scalar_and_transposed_arrays_come_back(array):
    loaded = read_archive(archive_bytes("world", {"a": array}), "world", dict)["a"]
    np.testing.assert_array_equal(loaded, array, strict=True)
    assert loaded.flags.writeable
