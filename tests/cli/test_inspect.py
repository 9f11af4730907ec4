import io
import json
import math

import numpy as np
import pytest
from PIL import Image

from pllay_ref import Cubical, Grid, PointDTM, WeightDTM
from pllay_ref.cli import main

SQUARE = "x,y\n0,0\n3,0\n3,4\n0,4\n"
RING = np.uint8([[10, 20, 30, 99], [80, 255, 40, 99], [70, 60, 50, 99]])
ANGLES = np.linspace(0, 2 * np.pi, 30, endpoint=False)
CIRCLE = np.column_stack([5 + np.cos(ANGLES), np.sin(ANGLES)])


@pytest.fixture
def inspect(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(content, *options, name=None, status=0):
        name = name or ("points.csv" if isinstance(content, str) else "array.npy")
        if isinstance(content, str):
            (tmp_path / name).write_text(content)
        elif name.endswith(".npy"):
            np.save(name, content)
        else:
            Image.fromarray(content).save(name)
        assert main(["inspect", name, *options]) == status
        out, err = capsys.readouterr()
        if status:
            return err
        return json.loads(out, parse_constant=pytest.fail) if "--json" in options else out

    return run


def loops(report):
    return [bar for bar in report["bars"] if bar["dim"] == 1]


def test_the_text_for_a_table(inspect):
    assert inspect(SQUARE, "--top", "2").splitlines() == [
        "points.csv: 4 points in 2-D",
        "  lines 2 to 5, split at each comma, with decimal points (--separator, --decimal)",
        "  above the data (--skip): line 1, 'x,y'",
        "  columns read (--columns): 1 'x', 2 'y'",
        "Rips complex, by edge length; a cell is an edge's points, counted from 0",
        "",
        "H0: 4 bars, the 2 longest",
        "  birth  death  length  born at  dies at",
        "      0    inf     inf   (0, 0)        -",
        "      0      4       4   (2, 2)   (0, 3)",
        "",
        "H1: 1 bar",
        "  birth  death  length  born at  dies at",
        "      4      5       1   (1, 2)   (0, 2)",
    ]


def test_the_json_for_an_image(inspect):
    report = inspect(RING, "--json", name="ring.png")
    assert (report["kind"], report["shape"], report["counts"]) == ("image", [3, 4], [1, 1])
    component, loop = report["bars"]
    assert component == {
        **{"dim": 0, "birth": 10 / 255, "death": None, "length": None},
        **{"birth_cell": [0, 0], "death_cell": None},
    }
    assert (loop["birth"], loop["death"]) == (80 / 255, 1)
    assert (loop["birth_cell"], loop["death_cell"]) == ([1, 0], [1, 1])


def test_superlevel_sets_of_unsigned_values(inspect):
    (loop,) = loops(inspect(255 - RING, "--json", "--filtration", "superlevel"))
    assert (loop["birth"], loop["death"]) == (-175, 0)


def test_distances_thresholds_and_alpha(inspect):
    points = np.array([[0, 0], [3, 0], [3, 4], [0, 4]])
    matrix = np.linalg.norm(points[:, None] - points, axis=-1)
    assert (
        inspect(matrix, "--json", "--as", "distances")["bars"] == inspect(SQUARE, "--json")["bars"]
    )
    assert loops(inspect(SQUARE, "--json", "--threshold", "4.5"))[0]["death"] is None
    (loop,) = loops(inspect(SQUARE, "--json", "--filtration", "alpha"))
    assert (loop["birth"], loop["death"], len(loop["death_cell"])) == (2, 2.5, 3)


def test_top_takes_the_longest_of_each_dimension(inspect):
    signal = np.random.default_rng(0).random(100)
    lengths = np.sort(np.diff(Cubical(1)(signal).bars).ravel())[::-1].tolist()
    for options, count in (((), 10), (("--top", "all"), None)):
        bars = inspect(signal, "--json", *options)["bars"]
        assert [bar["length"] or math.inf for bar in bars] == lengths[:count]


def test_the_dtm_of_points_finds_the_centre_of_a_circle(inspect):
    report = inspect(CIRCLE, "--json", "--filtration", "dtm", "--nodes", "21", "--m0", "0.1")
    bars = Cubical(2)(PointDTM(Grid.around(CIRCLE, (21, 21)), 0.1)(CIRCLE)).intervals(1)
    loop = loops(report)[0]
    assert loop["length"] == np.diff(bars).max() and loop["death_cell"] == [10, 10]
    assert loop["death_at"] == pytest.approx([5, 0], abs=0.01)


def test_the_dtm_of_an_image_is_in_pixels_even_in_blocks(inspect):
    rows, columns = np.indices((27, 45))
    ring = (abs(np.hypot(rows - 13, columns - 28) - 10) < 1.5).astype(float)
    bars = Cubical(2)(WeightDTM(Grid([(0, 26), (0, 44)], ring.shape), 0.05)(ring)).intervals(1)
    fine = loops(inspect(ring, "--json", "--filtration", "dtm"))[0]
    assert fine["length"] == np.diff(bars).max() and fine["death_at"] == [13, 28]
    assert loops(inspect(1 - ring, "--json", "--filtration", "dtm-dark"))[0] == fine
    coarse = inspect(ring, "--json", "--filtration", "dtm", "--nodes", "15")
    assert "blocks of 3" in coarse["method"] and loops(coarse)[0]["death_at"] == [13, 28]
    assert abs(loops(coarse)[0]["death"] - fine["death"]) < math.sqrt(2)  # no mass moves further


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (SQUARE, "--filtration sublevel", "read as 4 points in 2-D: give --filtration rips or"),
        (SQUARE, "--m0 0.1", "--m0 needs --filtration dtm"),
        (SQUARE, "--filtration dtm --m0 2", "m0 must lie in"),
        (SQUARE, "--filtration dtm --nodes 9999", "lower --nodes"),
        (SQUARE, "--max-dim 99", "--max-dim may be 16 at most"),
        (SQUARE, "--channel red", "--channel does not apply to a table"),
        (SQUARE, "--plot figure.doc", "ending of --plot"),
        (np.zeros((5, 5)), "--filtration dtm", "negative or blank"),
        (np.eye(5), "--as points --filtration dtm", "3 axes at most"),
        (np.arange(2e6).reshape(-1, 4), "--as points", "threshold"),
    ],
    ids=lambda value: value if isinstance(value, str) else "array",
)
def test_mistakes_end_with_one_line(content, options, message, inspect):
    (line,) = inspect(content, *options.split(), status=2).splitlines()
    assert message in line


def test_a_missing_file(tmp_path, capsys):
    assert main(["inspect", str(tmp_path / "none.csv")]) == 2
    assert "none.csv is not a file" in capsys.readouterr().err


def test_the_figure_never_replaces_the_input(inspect):
    assert "overwrite the input" in inspect(RING, "--plot", "./a.png", name="a.png", status=2)
    assert (np.asarray(Image.open("a.png")) == RING).all()


def test_text_from_the_file_stays_text(inspect, tmp_path):
    out = inspect("\x1b[2Jtitle\n" + SQUARE, "--plot", "a.svg", name="$a_$.csv")
    assert "\x1b" not in out and "$a_$.csv" in (tmp_path / "a.svg").read_text()


def test_a_title_that_the_terminal_cannot_show(tmp_path, monkeypatch):
    (path := tmp_path / "a.csv").write_text("点\n" + SQUARE, encoding="utf-8")
    monkeypatch.setattr("sys.stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["inspect", str(path)]) == 0
    out.seek(0)
    assert r"line 1, '\u70b9'" in out.read()


@pytest.fixture
def figures(monkeypatch):
    """The figures that are saved, which are not rendered."""
    saved = []
    monkeypatch.setattr(
        "matplotlib.figure.Figure.savefig", lambda self, *a, **k: saved.append(self)
    )
    return saved


@pytest.mark.parametrize(
    ("content", "options", "titles"),
    [
        (RING, "--filtration superlevel", ["input"]),
        (RING, "", ["input", "the longest loops"]),
        (CIRCLE, "--filtration alpha", ["input", "the longest loops"]),
        (np.ones((4, 4)) - np.eye(4), "--as distances", ["distances"]),
        (CIRCLE, "--filtration dtm --nodes 9", ["input", "DTM", "the longest loops"]),
        (np.eye(3), "--filtration dtm --nodes 4 --max-dim 1", ["input", "DTM: mean along axis 2"]),
        (np.ones((2, 5, 5)), "--max-dim 1", ["input: mean along axis 0"]),
        (np.arange(5.0), "--filtration dtm --max-dim 1", ["input", "DTM"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_figure_has_its_panels(content, options, titles, inspect, figures):
    inspect(content, "--plot", "a.png", *options.split())
    assert [ax.get_title() for ax in figures[0].axes] == [*titles, "diagram", "$H_0$", "$H_1$"]


def test_an_image_and_its_dtm_are_drawn_the_same_way_up(inspect, figures):
    report = inspect(RING, "--json", "--filtration", "dtm", "--plot", "a.png")
    source, dtm = figures[0].axes[:2]
    assert (dtm.get_xlim(), dtm.get_ylim()) == (source.get_xlim(), source.get_ylim())
    mark = next(line for line in dtm.lines if line.get_label() == "$H_0$ birth")
    assert mark.get_xydata()[0, ::-1].tolist() == report["bars"][0]["birth_at"]


def test_the_stages_own_limits_decide(inspect):
    points = np.arange(1001.0)[:, None]
    assert inspect(points, "--json", "--max-dim", "2")["counts"] == [1001, 0, 0]


@pytest.mark.parametrize(
    ("name", "options", "kind", "counts"),
    [
        ("senate_dist.txt", "", "distances", [103, 12]),
        ("projective_plane.lower_distance_matrix", "--max-dim 2", "distances", [13, 1, 1]),
        ("lower_triangular_distance_matrix.csv", "", "distances", [5, 0]),
        ("grid_10_10_10_in_0_1.off", "--max-dim 0", "points", [1000]),
    ],
)
def test_the_files_of_other_persistence_software(name, options, kind, counts, data, capsys):
    assert main(["inspect", str(data / "persistence" / name), "--json", *options.split()]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["kind"], report["counts"]) == (kind, counts)


@pytest.mark.parametrize("options", ["superlevel", "dtm", "dtm --nodes 15"])
def test_a_loop_is_drawn_on_the_ring_of_the_picture(options, inspect, figures):
    rows, columns = np.indices((27, 45))
    ring = (abs(np.hypot(rows - 13, columns - 28) - 10) < 1.5).astype(float)
    inspect(ring, "--plot", "a.png", "--filtration", *options.split())
    (ax,) = [ax for ax in figures[0].axes if ax.get_title() == "the longest loops"]
    assert (ax.images[0].get_array() == ring).all() and ax.yaxis_inverted()
    places = np.concatenate(ax.collections[0].get_segments())
    assert abs(np.hypot(*(places - [28, 13]).T) - 10).max() < 3
