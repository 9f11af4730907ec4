import json

import numpy as np
import pytest

from pllay_ref import LowerStar, degree_filtration, graph_simplices
from pllay_ref.cli import main
from pllay_ref.experiments import graphs
from pllay_ref.experiments.graphs.tu_format import read_graphs

# A triangle beside an isolated vertex, an edge, and a graph of one vertex.
FILES = {
    "A": "1, 2\n2, 1\n2, 3\n3, 2\n1, 3\n3, 1\n5, 6\n6, 5\n",
    "graph_indicator": "1\n1\n1\n1\n2\n2\n3\n",
    "graph_labels": "1\n-1\n1\n",
}
EXPECTED = ([[0, 1], [0, 2], [1, 2], [4, 5]], [0, 0, 0, 0, 1, 1, 2], [1, 0, 1])


def write(folder, encoding="utf-8", **changed):
    folder.mkdir(exist_ok=True)
    for name, text in (FILES | changed).items():
        (folder / f"MY_SET_{name}.txt").write_bytes(text.encode(encoding))
    return folder


def contents(folder):
    return tuple(array.tolist() for array in read_graphs(folder)[1:])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\n"),
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", " \n\n,\n "),
        (", ", "\t"),
        (", ", ";"),
        ("3", '"3"'),
        ("2", "2.0"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_files_as_people_save_them(tmp_path, old, new, encoding):
    changed = {name: text.replace(old, new) for name, text in FILES.items()}
    assert contents(write(tmp_path, encoding, **changed)) == EXPECTED


@pytest.mark.parametrize(
    "changed",
    [
        {"A": "6,5\n3,1\n1,2\n2,3"},  # one way
        {"A": FILES["A"] * 2 + "4, 4\n7, 7\n"},  # repeats and loops
        {"A": "1,3\n3,5\n1,5\n2,4\n", "graph_indicator": "1\n2\n1\n2\n1\n3\n1\n"},  # interleaved
        {"graph_labels": "+10\n9\n10.0\n"},
        {"graph_labels": "toxic\nnot toxic\ntoxic\n"},
    ],
)
def test_the_same_graphs_written_otherwise(tmp_path, changed):
    assert contents(write(tmp_path, **changed)) == EXPECTED


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"A": "1, 2\n\n0, 1\n"}, r"line 3 of .*_A.txt is '0, 1'.* from 1 to 7"),
        ({"A": "1, 8\n"}, "from 1 to 7"),
        ({"A": "1, 2, 3\n"}, "two whole numbers"),
        ({"A": "1, 2.5\n"}, "two whole numbers"),
        ({"A": "4, 5\n"}, "vertex 4 of graph 1 to vertex 5 of graph 2"),
        ({"A": "\n"}, "is empty"),
        ({"graph_labels": "1\n2\n"}, "line 7 of .*indicator"),
        ({"graph_labels": "1\n2\n1\n2\n"}, "graph 4 no vertex"),
        ({"graph_labels": "1\nn/a\n1\n"}, "line 2 .* other labels are numbers"),
        ({"encoding": "utf-16"}, "UTF-8"),
    ],
)
def test_a_fault_is_named(tmp_path, changed, message):
    with pytest.raises(ValueError, match=message):
        read_graphs(write(tmp_path, **changed))


def test_finding_the_data_set(tmp_path):
    with pytest.raises(ValueError, match="holds no NAME_A"):
        read_graphs(tmp_path)
    write(tmp_path / "one")
    assert contents(tmp_path) == EXPECTED
    write(tmp_path / "two")
    with pytest.raises(ValueError, match="several data sets"):
        read_graphs(tmp_path)
    with pytest.raises(ValueError, match="3 graphs in 2 classes"):
        graphs.load(tmp_path / "one")
    with pytest.raises(ValueError, match="--data"):
        graphs.load(None)


def test_mutag_has_its_published_size(data):
    mutag = read_graphs(data / "graphs" / "MUTAG")
    assert (len(mutag.graph), len(mutag.edges)) == (3371, 3721)
    assert sorted(np.bincount(mutag.labels)) == [63, 125]


def test_the_diagrams_are_those_of_each_graphs_degree_filtration(tmp_path):
    data = read_graphs(write(tmp_path))
    diagrams, _ = graphs.prepare(data, (), 0, 0, lambda _: None)
    each = [([(0, 1), (0, 2), (1, 2)], 4), ([(0, 1)], 2), ([], 1)]
    for found, graph in zip(diagrams, each, strict=True):
        alone = LowerStar(graph_simplices(*graph))(degree_filtration(*graph))
        assert found.bars.tolist() == alone.bars.tolist()


def test_folds_share_out_each_class():
    labels = np.repeat([0, 1], [30, 70])
    fold = graphs.folds(labels, np.random.default_rng(0))
    assert all(np.bincount(labels[fold == k]).tolist() == [3, 7] for k in range(10))


def test_both_models_tell_cycles_by_their_essential_classes(tmp_path, capsys):
    # One ring, or two. Every degree is 2, so there is no finite bar.
    edges, owners = [], []
    for graph in range(20):
        for size in [3 + graph // 2] * (1 + graph % 2):
            edges += [
                f"{len(owners) + 1 + i}, {len(owners) + 1 + (i + 1) % size}" for i in range(size)
            ]
            owners += [str(graph + 1)] * size
    write(
        tmp_path, A="\n".join(edges), graph_indicator="\n".join(owners), graph_labels="7\n3\n" * 10
    )
    assert (
        main(
            [
                "experiment",
                "graphs",
                "--data",
                str(tmp_path),
                "--json",
                "--fresh",
                "--set=epochs=10",
            ]
        )
        == 0
    )
    runs = json.loads(capsys.readouterr().out)
    assert [(run["model"], run["accuracy"]) for run in runs] == [("slay", 1), ("pllay", 1)]
