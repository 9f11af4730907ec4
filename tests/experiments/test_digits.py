import functools
import gzip
import hashlib
import http.server
import struct
import threading

import numpy as np
import pytest

from pllay_ref.cli import main
from pllay_ref.experiments import digits, mnist

IMAGES = np.random.default_rng(0).integers(0, 256, (1010, 28, 28), dtype=np.uint8) & 128
LABELS = (np.arange(1010) % 10).astype(np.uint8)


def idx(array):
    return struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


def write(folder, pack=bytes, suffix="", dash="-", count=1010):
    folder.mkdir(exist_ok=True)
    for part, n in (("train", count), ("t10k", 20)):
        (folder / f"{part}-images{dash}idx3-ubyte{suffix}").write_bytes(pack(idx(IMAGES[:n])))
        (folder / f"{part}-labels{dash}idx1-ubyte{suffix}").write_bytes(pack(idx(LABELS[:n])))
    return folder


def packed(data):
    return gzip.compress(data, compresslevel=1)


@pytest.mark.parametrize("pack", [bytes, packed])
@pytest.mark.parametrize("suffix, dash", [("", "-"), (".gz", "-"), ("", ".")])
def test_files_as_people_have_them(tmp_path, pack, suffix, dash):
    training, test = mnist.load(write(tmp_path, pack, suffix, dash))
    np.testing.assert_equal(
        (*training, *test), (IMAGES[:1000], LABELS[:1000], IMAGES[:20], LABELS[:20])
    )


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "cut short"),
        (idx(IMAGES[:20])[:-1], "does not hold the 15680 bytes"),
        (idx(IMAGES[:20]) + b"\0", "does not hold the 15680 bytes"),
        (packed(idx(IMAGES[:20]))[:-9], "cut short"),
        (packed(idx(IMAGES[:20]))[:-8] + bytes(8), "damaged"),
        (b"<html><body>Not found</body></html>", "not an IDX file"),
        (idx(LABELS[:20]), "not an IDX file"),
        (idx(IMAGES[:19]), "a label, 0 to 9, for each"),
        (idx(IMAGES[:20, :27]), "28×28"),
        (struct.pack(">4I", 0x803, 2**31, 2**31, 28), "GiB"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (write(tmp_path) / "t10k-images-idx3-ubyte").write_bytes(content)
    with pytest.raises(ValueError, match=message) as caught:
        mnist.load(tmp_path)
    assert "t10k" in str(caught.value)


def test_missing_files_and_too_few_digits(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"train-images-idx3-ubyte.*--data"):
        mnist.load(tmp_path)
    with pytest.raises(ValueError, match="holds 999 training"):
        mnist.load(write(tmp_path, count=999))


def test_the_official_test_digits(data):
    images, labels = digits.read_digits(data / "mnist", "t10k")
    assert images.shape == (10000, 28, 28)
    assert labels[:10].tolist() == [7, 2, 1, 0, 4, 1, 4, 9, 5, 9]
    for name, checksum in digits.CHECKSUMS.items():
        if name.startswith("t10k"):
            assert (
                checksum == "md5:" + hashlib.md5((data / "mnist" / name).read_bytes()).hexdigest()
            )


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Stands in for the download site, on loopback, with the cache in `tmp_path`."""
    site = write(tmp_path / "site", packed, ".gz")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    sums = {p.name: "md5:" + hashlib.md5(p.read_bytes()).hexdigest() for p in site.iterdir()}
    assert sums.keys() == digits.CHECKSUMS.keys()
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(digits, "URL", f"http://127.0.0.1:{running.server_port}/")
        monkeypatch.setattr(digits, "CHECKSUMS", sums)
        monkeypatch.setattr(mnist, "cache_folder", lambda: tmp_path / "cache")
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


def stop(server):
    server.shutdown()
    server.server_close()


def test_a_download_is_repaired_and_then_serves_offline(server, tmp_path):
    mnist.load(None)
    (tmp_path / "cache/mnist/train-images-idx3-ubyte.gz").write_bytes(b"damaged")
    mnist.load(None)
    stop(server)
    np.testing.assert_array_equal(mnist.load(None)[0].images, IMAGES[:1000])


def test_a_wrong_download_is_not_kept(server, tmp_path):
    (tmp_path / "site/train-images-idx3-ubyte.gz").write_bytes(packed(idx(IMAGES[::-1])))
    with pytest.raises(OSError, match=r"--data.*MD5"):
        mnist.load(None)
    assert not (tmp_path / "cache/mnist/train-images-idx3-ubyte.gz").exists()


def test_offline_the_command_names_the_option(server, capsys):
    stop(server)
    assert main(["experiment", "mnist", "--fresh"]) == 2
    assert "pass --data DIR" in capsys.readouterr().err


def test_noise_erases_ink_and_speckles_the_background():
    images = IMAGES[:100] / 255
    np.testing.assert_array_equal(digits.corrupt(images, 0), images)
    noisy = digits.corrupt(images, 0.2, rng=0)
    ink, background = noisy[images > 0], noisy[images == 0]
    assert set(ink) == {0, 128 / 255}
    assert [(ink == 0).mean(), (background > 0).mean()] == pytest.approx([0.2, 0.2], abs=0.01)
    assert background[background > 0].mean() == pytest.approx(0.5, abs=0.02)
