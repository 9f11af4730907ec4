import io
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax, softmax

from pllay_ref.cli import main
from pllay_ref.experiments import mpeg7
from pllay_ref.experiments.mpeg7.shapes import height_diagrams, read_shapes, silhouette

Image = pytest.importorskip("PIL.Image")


def comb(teeth, length=12):
    shape = np.zeros((length + 5, 8 * teeth - 4), bool)
    shape[-5:] = True
    shape[:, np.arange(shape.shape[1]) % 8 < 4] = True
    return shape


def encoded(pixels, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


FRAMED = np.pad(comb(3), 4)
GREY = FRAMED.astype(np.uint8) * 255
SPECKED = FRAMED.copy()
SPECKED[0, 0] = True


@pytest.mark.parametrize(
    "file",
    [
        encoded(FRAMED),
        encoded(SPECKED),
        encoded(~FRAMED),
        encoded(GREY, "GIF"),
        encoded(GREY // 255),
        encoded(GREY.astype(np.uint16) * 200 + 1000),
        encoded(np.dstack([GREY, GREY, 0 * GREY])),
        encoded(np.dstack([0 * GREY, GREY])),
        encoded(np.dstack([0 * GREY + 255] * 3 + [GREY])),
    ],
    ids=[
        "plain",
        "speck",
        "inverted",
        "gif",
        "0-and-1",
        "16-bit",
        "colour",
        "black-on-clear",
        "white-on-clear",
    ],
)
def test_a_silhouette_however_it_is_saved(file):
    assert_array_equal(silhouette("comb", file), comb(3))


def test_a_large_shape_is_shrunk_whole():
    small = silhouette("comb", encoded(np.pad(comb(3).repeat(20, 0).repeat(20, 1), 1)))
    assert small.shape == (109, 128)
    assert len(height_diagrams([small])[0, 0].bars) == 3


def test_rat_09_is_black_on_white(data):
    rat = silhouette("rat", (data / "mpeg7" / "rat" / "rat-09.png").read_bytes())
    assert rat.shape[0] > rat.shape[1]  # the rat is upright, and its picture wide
    assert rat.mean() < 0.6


def test_a_window_holds_three_neighbouring_directions():
    diagrams = height_diagrams([comb(3), comb(2)])
    windows = mpeg7.windows(diagrams)
    assert_array_equal(windows[0].bars, diagrams[:, [31, 0, 1]].bars)
    assert_array_equal(windows[31].bars, diagrams[:, [30, 31, 0]].bars)


def test_reversed_directions_are_those_of_the_mirror_image():
    shape = comb(3)
    shape[:6, :4] = False
    diagrams = height_diagrams([shape, shape[:, ::-1]])
    assert_allclose(diagrams[0, -np.arange(32)].bars, diagrams[1].bars, atol=1e-14)


def test_the_smoothed_loss_is_the_cross_entropy_of_mixed_labels():
    scores, labels = np.random.default_rng(0).normal(size=(3, 4)), np.array([2, 0, 2])
    mixed = 0.9 * np.eye(4)[labels] + 0.1 / 4
    value, gradient = mpeg7.smoothed_cross_entropy(0.1, scores, labels)
    assert_allclose(value, -(mixed * log_softmax(scores, axis=1)).sum() / 3)
    assert_allclose(gradient, (softmax(scores, axis=1) - mixed) / 3)


def test_faults_are_named(tmp_path):
    with pytest.raises(ValueError, match="--data"):
        mpeg7.load(None)
    with pytest.raises(ValueError, match="no images"):
        mpeg7.load(tmp_path)
    (tmp_path / "comb").mkdir()
    (tmp_path / "comb" / "1.png").write_bytes(encoded(FRAMED))
    with pytest.raises(ValueError, match="two classes or more"):
        mpeg7.load(tmp_path)
    with pytest.raises(ValueError, match="comb is damaged"):
        silhouette("comb", encoded(GREY)[:60])
    with pytest.raises(ValueError, match="comb is blank"):
        silhouette("comb", encoded(0 * GREY))


def test_both_models_count_the_teeth_of_combs(tmp_path, capsys):
    for teeth in (1, 2, 4):
        (tmp_path / str(teeth)).mkdir()
        (tmp_path / str(teeth) / "Thumbs.db").write_bytes(b"")
        for length in range(20, 30):
            file = encoded(np.pad(comb(teeth, length), 1))
            (tmp_path / str(teeth) / f"{length}.png").write_bytes(file)
    command = ["experiment", "mpeg7", "--data", str(tmp_path), "--repeats=1", "--json", "--fresh"]
    assert main([*command, "--set", "epochs=10"]) == 0
    runs = json.loads(capsys.readouterr().out)
    assert [(run["model"], run["accuracy"]) for run in runs] == [("slay", 1), ("pllay", 1)]


def test_classes_come_from_the_names_in_a_flat_folder(tmp_path):
    for name in ("apple-1.gif", "apple-2.gif", "flat-fish-01.gif", "overview.gif"):
        (tmp_path / name).touch()
    assert read_shapes(tmp_path).labels.tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="not a folder"):
        read_shapes(tmp_path / "missing")
