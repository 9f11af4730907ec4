"""An index, a label or an error bar is never taken for a coordinate, a dimension or a length."""

import io

import numpy as np
import pytest

from pllay_ref.cli.readers import Options, read

POINTS = np.random.default_rng(0).random((13, 2))


@pytest.fixture
def reading(tmp_path):
    def run(content, **options):
        (tmp_path / "table.csv").write_text(content, "utf-8")
        return read(tmp_path / "table.csv", Options(**options))

    return run


def saved(*columns, header=""):
    np.savetxt(text := io.StringIO(), np.column_stack(columns), delimiter=",")
    return f"{header}\n{text.getvalue()}"


@pytest.mark.parametrize(
    "content",
    [
        saved(POINTS, POINTS / 9, header="x,y,x_err,y_err"),
        saved(np.arange(13), POINTS, header="id,a,b"),
        saved(np.arange(13) % 5, POINTS, header=",a,b"),
    ],
    ids=["errors", "ids with exponents", "an index that repeats"],
)
def test_only_the_coordinates_are_read(content, reading):
    assert np.array_equal(reading(content).values, POINTS)


def test_a_counter_is_noticed_in_the_format_of_savetxt(reading):
    with pytest.raises(ValueError, match="column 1 counts the rows"):
        reading(saved(np.arange(13), POINTS))


@pytest.mark.parametrize("header", ["", "v,w,x,y,z"])
def test_a_matrix_of_distances_has_no_counter_and_no_axes(header, reading):
    distances = np.abs(np.arange(5) - np.arange(5)[:, None])
    found = reading(saved(distances, header=header))
    assert found.kind == "distances" and np.array_equal(found.values, distances)


def test_the_index_of_a_diagram_is_not_its_dimension(reading):
    content = ",0,1\n0,0.0,0.5\n1,0.0,inf\n"
    assert reading(content, kind="diagram").values.tolist() == [[0, 0, 0.5], [0, 0, np.inf]]
    with pytest.raises(ValueError, match="give --as diagram"):
        reading(content)


@pytest.mark.parametrize("header", ["birth,death,homology_dimension", "birth_time,death_time,dim"])
def test_a_diagram_may_spell_its_names_out(header, reading):
    assert reading(f"{header}\n0,1,0\n0.5,0.7,1\n").values.tolist() == [[0, 0, 1], [1, 0.5, 0.7]]


@pytest.mark.parametrize("header", [",source,target", "Id,Source,Target", ",u,v"])
def test_the_number_of_an_edge_is_not_its_length(header, reading):
    graph = reading(f"{header}\n0,0,1\n1,1,2\n2,2,0\n", kind="graph").values
    assert graph.toarray().tolist() == [[0, 1, 1], [0, 0, 1], [0, 0, 0]]


def test_names_that_differ_only_in_case_are_told_apart(reading):
    content = saved(POINTS, header="r,R")
    assert np.array_equal(reading(content, columns="r,R").values, POINTS)


def test_a_first_edge_with_a_faulty_length_is_not_taken_for_units(reading):
    content = "source,target,weight\n{}\nBob,Cy,2\nCy,Di,3\n"
    assert reading(content.format(",,km")).values.nnz == 2
    with pytest.raises(ValueError, match=r"line 2, .* no length that is a number"):
        reading(content.format("Ann,Bob,about 1.5"))


def test_an_accent_may_be_composed_or_not(reading):
    content = "source,target,weight\nZo\u00eb,Bob,1\nZoe\u0308,Cy,2\n"
    assert reading(content).values.shape == (3, 3)
