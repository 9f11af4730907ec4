import io
import json
import os
import pickle
import zipfile

import numpy as np
import pytest

from pllay_ref import (
    Cubical,
    Diagrams,
    Gradients,
    Grid,
    PLLay,
    PointDTM,
    Rips,
    Sequential,
    Stage,
    load,
    nn,
    save,
    set_memory_limit,
)
from pllay_ref._nested.tree import leaves
from pllay_ref.oracle import RECORDS
from pllay_ref.oracle.contract import examples

GRID = Grid([(0.1, 0.9), (-0.2, 1 / 3)], (5, 4))
CLOUDS = [np.random.default_rng(n).random((n, 2)) for n in (9, 12)]
IMAGES = np.random.default_rng(0).random((2, 5, 4))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.pllay"


def bits(x):
    return [(leaf.shape, leaf.tobytes()) for leaf in leaves(x)]


def rewrite(path, change=lambda manifest: None, members=()):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(files["stage.json"])
    change(manifest)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in {**files, "stage.json": json.dumps(manifest), **dict(members)}.items():
            archive.writestr(name, data)


@pytest.mark.parametrize("name", RECORDS)
def test_outputs_and_gradients_are_the_same_bits(name, path):
    for stage, x in examples(RECORDS[name]):
        assert_saves_whole(stage, x, path)


def assert_saves_whole(stage, x, path):
    random = np.random.default_rng(1)
    for array in stage.params.values():
        array += 0.1 * random.random(array.shape)
    save(stage, path)
    loaded = load(path)
    assert type(loaded) is type(stage) and repr(loaded) == repr(stage)
    (y, pullback), (z, loaded_pullback) = stage.vjp(x), loaded.vjp(x)
    assert bits(z) == bits(y)
    dy = random.random(np.shape(y.bars if isinstance(y, Diagrams) else y))
    grads, again = pullback(dy), loaded_pullback(dy)
    assert bits(again.input) == bits(grads.input)
    assert list(again.params) == list(grads.params)
    assert bits(list(again.params.values())) == bits(list(grads.params.values()))
    first = path.read_bytes()
    save(loaded, path)
    assert path.read_bytes() == first


def test_a_loaded_network_trains_on_as_the_original_does(path):
    front = Sequential(PointDTM(GRID, 0.2), Cubical(2))
    model = Sequential(front, PLLay.fit(front(CLOUDS), 4), nn.ReLU(), nn.Dense(4, 2))
    save(model, path)
    loaded, before = load(path), model(CLOUDS)
    for network in (model, loaded):
        nn.fit(network, CLOUDS, [0, 1], validation=None, epochs=3)
    assert bits(loaded(CLOUDS)) == bits(model(CLOUDS)) != bits(before)


def test_the_file_is_strict_json_and_arrays_that_numpy_opens(path):
    dense = nn.Dense(2, 3)
    save(Sequential(Rips(), dense), path)
    with np.load(path, allow_pickle=False) as file:
        manifest = json.loads(file["stage.json"], parse_constant=pytest.fail)
        entry = manifest["objects"][1]
        assert (file[str(entry["params"]["weight"])] == dense.params["weight"]).all()
    assert (manifest["version"], entry["class"]) == (1, "nn.Dense")
    assert load(path).stages[0].threshold == np.inf


def test_what_is_shared_stays_shared(path):
    twice, tied = nn.Dense(4, 4), nn.Dense(4, 4)
    tied.params = {**tied.params, "weight": twice.params["weight"]}
    model = Sequential(twice, Sequential(tied), twice)
    save(model, path)
    loaded = load(path)
    assert loaded.stages[0] is loaded.stages[2]
    assert loaded.params["0.weight"] is loaded.params["1.0.weight"]
    assert loaded.params["0.bias"] is not loaded.params["1.0.bias"]
    assert bits(loaded(IMAGES)) == bits(model(IMAGES))


class Double(Stage):
    def vjp(self, x):
        return 2 * x, lambda dy: Gradients(2 * dy, {})


class Dense(nn.Dense):
    """It has a built-in stage's name and settings, but could compute anything."""


def diverged():
    dense = nn.Dense(2, 2)
    dense.params["bias"][0] = np.nan
    return Sequential(dense)


def transposed():
    first, second = nn.Dense(2, 2), nn.Dense(2, 2)
    second.params = {**second.params, "weight": first.params["weight"].T}
    return Sequential(first, second)


def altered():
    dense = nn.Dense(2, 2)
    vars(dense)["units"] = 3
    return dense


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Sequential(nn.ReLU(), Double()), TypeError, r"stages\[1\] is a .*Double, which"),
        (lambda: Dense(2, 2), TypeError, "Dense, which cannot be saved"),
        (lambda: "model.pllay", TypeError, r"call save\(stage, path\)"),
        (diverged, ValueError, r"stages\[0\].params\['bias'\] is not finite"),
        (transposed, ValueError, "overlap in memory"),
        (altered, ValueError, "would not load"),
    ],
)
def test_a_stage_that_cannot_be_saved_leaves_the_old_file(make, error, message, path):
    path.write_bytes(b"old")
    with pytest.raises(error, match=message):
        save(make(), path)
    assert path.read_bytes() == b"old" and os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("failure", [OSError("no space left"), KeyboardInterrupt()])
def test_a_failure_while_writing_leaves_the_old_file(failure, path, monkeypatch):
    def fail(*arguments, **options):
        raise failure

    path.write_bytes(b"old")
    monkeypatch.setattr(np.lib.format, "write_array", fail)
    with pytest.raises(type(failure)):
        save(nn.Dense(2, 2), path)
    assert path.read_bytes() == b"old" and os.listdir(path.parent) == [path.name]


@pytest.mark.skipif(os.name != "posix", reason="links and modes")
def test_saving_follows_a_link_and_keeps_a_private_file_private(path):
    path.touch(mode=0o600)
    (link := path.with_name("latest")).symlink_to(path)
    save(nn.ReLU(), link)
    assert link.is_symlink() and isinstance(load(path), nn.ReLU)
    assert path.stat().st_mode & 0o777 == 0o600


def test_paths_that_are_no_files(tmp_path):
    with pytest.raises(FileNotFoundError, match="there is no folder"):
        save(nn.ReLU(), tmp_path / "missing" / "model")
    with pytest.raises(OSError, match="it is a folder"):
        save(nn.ReLU(), tmp_path)
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "model")


def test_no_damaged_byte_and_no_truncation_gives_another_stage(path):
    dense = nn.Dense(2, 1, rng=0)
    save(dense, path)
    good, refused = path.read_bytes(), 0
    for i in range(len(good)):
        for mask in (0x01, 0xFF):
            path.write_bytes(good[:i] + bytes([good[i] ^ mask]) + good[i + 1 :])
            try:
                assert bits(load(path)(CLOUDS[0])) == bits(dense(CLOUDS[0]))
            except ValueError as error:
                assert "damaged" in str(error)
                refused += 1
        path.write_bytes(good[:i])
        with pytest.raises(ValueError, match="damaged"):
            load(path)
    assert refused > len(good)


def test_other_files_are_refused(path):
    arrays = io.BytesIO()
    np.savez(arrays, weight=np.ones(3))
    for content in (pickle.dumps(nn.ReLU()), arrays.getvalue()):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"not written by pllay_ref\.save"):
            load(path)


def test_a_newer_file_is_refused(path):
    save(nn.ReLU(), path)
    rewrite(path, lambda manifest: manifest.update(version=2, written_by="9.0", objects=None))
    with pytest.raises(ValueError, match=r"newer pllay_ref \('9.0', format version 2\).*upgrade"):
        load(path)


@pytest.mark.parametrize("name", ["Later", "Diagrams", "save", "nn.Adam", "pathlib.Path", ""])
def test_a_file_can_name_nothing_but_a_built_in_stage(name, path):
    save(nn.ReLU(), path)
    rewrite(path, lambda manifest: manifest["objects"][0].update({"class": name}))
    with pytest.raises(ValueError, match=f"it has no stage '{name}'"):
        load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda entry: entry["params"].pop("bias"), "has the parameters"),
        (lambda entry: entry["params"].update(bias=0), "must have shape"),
        (lambda entry: entry["settings"].update(units=-1), "units must be at least 1"),
        (lambda entry: entry["settings"].update(colour="red"), "colour"),
        (lambda entry: entry["settings"].update(units=10**12), "GiB of memory"),
    ],
)
def test_settings_and_parameters_are_checked(change, message, path):
    save(nn.Dense(2, 3), path)
    rewrite(path, lambda manifest: change(manifest["objects"][0]))
    with pytest.raises(ValueError, match=message):
        load(path)


def test_a_pickled_array_is_not_unpickled(path):
    save(nn.Dense(1, 1), path)
    np.save(member := io.BytesIO(), np.array([[1.0]], dtype=object))
    rewrite(path, members={"0.npy": member.getvalue()})
    with pytest.raises(ValueError, match="allow_pickle"):
        load(path)


def test_a_file_that_unpacks_past_the_memory_limit_is_refused_unread(path):
    save(nn.Dense(1, 1), path)
    rewrite(path, members={"0.npy": bytes(2**20)})
    set_memory_limit(2**20)
    try:
        with pytest.raises(ValueError, match=r"loading .* needs about"):
            load(path)
    finally:
        set_memory_limit(None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "another format"),
        (
            {
                "objects": [
                    {"class": "Grid", "settings": {"bounds": [[0, 1]], "shape": [2]}, "params": {}}
                ]
            },
            "not a stage",
        ),
    ],
)
def test_a_file_of_something_else_does_not_load(tmp_path, change, message):
    save(Rips(), path := tmp_path / "stage")
    with zipfile.ZipFile(path) as archive:
        manifest = json.loads(archive.read("stage.json"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("stage.json", json.dumps(manifest | change))
    with pytest.raises(ValueError, match=message):
        load(path)


def test_numpy_scalars_are_settings(tmp_path):
    save(Rips(np.int64(2), np.array(0.5), essential=np.str_("drop")), tmp_path / "stage")
    assert repr(load(tmp_path / "stage")) == repr(Rips(2, 0.5, essential="drop"))
