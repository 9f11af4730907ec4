"""Arguments and files that a command cannot use end it with status 2, and a message."""

import numpy as np
import pytest

from pllay_ref.cli import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("signal.npy", np.arange(5.0))
    np.save("colour.npy", np.ones((5, 5, 3)))
    (tmp_path / "broken.json").write_text("{")
    (tmp_path / "points.csv").write_text("0,0.5\n1,2.5\n")
    (tmp_path / "long.csv").write_text("x" * 200_000 + "\n0,0.5\n1,2.5\n")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check types:SimpleNamespace --known broken.json", "is not valid JSON"),
        ("check types:SimpleNamespace --timeout 5", "need --command"),
        ("experiment orbit5k --set m0", "not a setting such as"),
        ("experiment orbit5k --noise some", "not a list such as"),
        ("experiment moons --fresh --data .", "leave out --data"),
        ("experiment graphs --fresh --noise 0.1", "has no noise"),
        ("inspect signal.npy --top 0", "a whole number from 1, or all"),
        ("inspect signal.npy --frame 0", "no frames"),
        ("inspect colour.npy --channel alpha", "no transparency"),
        ("inspect points.csv --as colour", "cannot be read --as colour"),
        ("inspect long.csv", "line 1 cannot be split"),
    ],
)
def test_refusals(folder, capsys, arguments, message):
    try:
        status = main(arguments.split())
    except SystemExit as exit:
        status = exit.code
    assert status == 2 and message in capsys.readouterr().err


def test_a_title_and_a_header_above_one_row_are_no_triangle(folder, capsys):
    (folder / "short.csv").write_text("1\nx,y\n1.5,2.5,3.5\n")
    assert main(["inspect", "short.csv", "--skip", "0"]) == 2
    assert "line" in capsys.readouterr().err
