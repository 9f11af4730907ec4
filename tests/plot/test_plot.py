import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from pllay_ref import Alpha, Cubical, Diagrams, Grid, Landscape, PLLay, Rips, Sequential, plot

BARS = Diagrams.from_intervals([[(0, 1), (0, np.inf)], [(1, 5), (2, 3), (2, 10)]])
RING = np.array([[1, 2, 3, 9], [8, 20, 4, 9], [7, 6, 5, 9]], dtype=float)
GRID = Grid([(10, 14), (0, 3)], RING.shape)
SQUARE = np.array([[0, 0], [3, 0], [3, 4], [0, 4]], dtype=float)


@pytest.fixture
def ax():
    return Figure((2, 2), dpi=40).subplots()


def marks(ax):
    lines = [line for line in ax.lines if line.get_label().startswith("$")]
    return {line.get_label(): line.get_xydata().tolist() for line in lines}


def test_a_diagram_has_every_bar_and_the_essential_one_above_the_rest(ax):
    h0, h1 = plot.diagram(BARS, ax=ax).collections
    assert h0.get_offsets().tolist() == [[0, 1], [0, 11]] and ax.get_ylim()[1] > 11
    assert h1.get_offsets().tolist() == [[1, 5], [2, 3], [2, 10]]
    assert [text.get_text() for text in ax.texts] == ["∞"]


def test_two_diagrams_share_the_frame_and_nothing_else(ax):
    other = Diagrams.from_intervals([[(0, 1), (0, np.inf)], [(1, 20)]])
    plot.diagram(other, ax=plot.diagram(BARS, label="$5", ax=ax))
    h0, h1, other_h0, _ = ax.collections
    assert h0.get_offsets().tolist() == other_h0.get_offsets().tolist() == [[0, 1], [0, 22]]
    assert [text.get_position()[1] for text in ax.texts] == [22] and ax.get_ylim()[1] > 22
    assert len({tuple(marks.get_edgecolor()[0]) for marks in ax.collections}) == 4
    assert not len(other_h0.get_facecolor()) and other_h0.get_sizes()[0] > h0.get_sizes()[0]
    assert (h1.get_label(), other_h0.get_label()) == (r"$H_1$, \$5", "$H_0$, diagram 2")
    plot.diagram(Diagrams.from_intervals([[(0, 1)]]), ax=ax)
    assert ax.get_ylim()[1] > 22
    ax.figure.draw_without_rendering()
    ax.clear()
    assert plot.diagram(BARS, ax=ax).collections[0].get_label() == "$H_0$"


def test_a_mean_landscape(ax):
    stage, mean = Landscape([6, 3], k_max=1, dims=(1, 0)), [[[4, 2]], [[9, 9]]]
    plot.landscapes(mean, 1, stage, label="mean", ax=ax)
    assert marks(ax) == {r"$\lambda_{1}$, mean": [[3, 2], [6, 4]]}
    with pytest.raises(TypeError, match="landscape="):
        plot.landscapes(mean, ax=ax)
    with pytest.raises(ValueError, match="landscape_mean"):
        plot.landscapes([mean], 1, stage, ax=ax)
    with pytest.raises(ValueError, match=r"dims \(1, 0\), not 2"):
        plot.landscapes(mean, 2, stage, ax=ax)


def test_a_barcode_says_when_it_leaves_bars_out(ax):
    h0, h1 = plot.barcode(BARS, top=2, ax=ax).collections
    assert [segment[:, 0].tolist() for segment in h1.get_segments()] == [[1, 5], [2, 10]]
    assert (h0.get_label(), h1.get_label()) == ("$H_0$", "$H_1$, 2 of 3")


@pytest.mark.parametrize(("dim", "peaks"), [(0, [1, 0.5]), (1, [4, 1.5, 0.5])])
def test_landscapes_reach_their_peaks(dim, peaks, ax):
    assert [line.get_ydata().max() for line in plot.landscapes(BARS, dim, ax=ax).lines] == peaks


def test_landscapes_as_a_layer_samples_them(ax):
    plot.landscapes(BARS, 1, Landscape([6, 3], k_max=1), ax=ax)
    assert marks(ax) == {r"$\lambda_{1}$": [[3, 2], [6, 4]]}


def test_a_field_on_a_grid_has_axis_0_along_x(ax):
    (image,) = plot.field(RING, GRID, SQUARE, ax=ax).images
    assert (image.get_array() == RING.T).all() and image.origin == "lower"
    assert image.get_extent() == [9, 15, -0.5, 3.5]
    assert (ax.collections[0].get_offsets() == SQUARE).all()


@pytest.mark.parametrize(
    ("grid", "places"), [(None, [(0, 0), (0, 1), (1, 1)]), (GRID, [(10, 0), (12, 0), (12, 1)])]
)
def test_critical_cells_lie_on_their_pixels_and_an_essential_bar_has_no_death(grid, places, ax):
    plot.critical_cells(Cubical(2)(RING), RING, grid, ax=ax)
    labels = ["$H_0$ birth", "$H_1$ birth", "$H_1$ death"]
    assert marks(ax) == {label: [list(xy)] for label, xy in zip(labels, places, strict=True)}


def test_critical_cells_of_a_signal_lie_on_its_graph(ax):
    plot.critical_cells(Cubical(1)([3, 7, 1]), [3, 7, 1], ax=ax)
    assert marks(ax) == {"$H_0$ birth": [[2, 1]], "$H_0$ death": [[1, 7]]}


def test_critical_simplices(ax):
    plot.critical_simplices(Rips()(SQUARE), SQUARE, top=1, ax=ax)
    assert marks(ax) == {
        "$H_0$ birth": [[0, 0]],
        "$H_1$ birth": [[3, 2]],
        "$H_1$ death": [[1.5, 2]],
    }
    plot.critical_simplices(Alpha()(SQUARE), SQUARE, ax=ax)
    assert max(len(line.get_xydata()) for line in ax.lines) == 4  # a closed triangle


def test_a_gradient_is_marked_where_it_is_not_zero(ax):
    grad = np.zeros_like(RING)
    grad[1, 0], grad[2, 3] = -1, 2
    (dots,) = plot.gradient(RING, grad, ax=ax).collections
    assert dots.get_offsets().tolist() == [[0, 1], [3, 2]]
    assert dots.get_array().tolist() == [-1, 2] and dots.get_clim() == (-2, 2)


def test_arrows_point_along_the_gradient_at_any_scale(ax):
    grad = 1e-9 * np.array([[0, 0], [3, -4], [0, 0], [0, 0]])
    arrows = plot.point_gradient(1.5 * SQUARE, grad, ax=ax).collections[1]
    assert arrows.get_offsets().tolist() == [[4.5, 0]]
    assert [*arrows.U, *arrows.V] == pytest.approx([0.6, -0.8])


def test_omega_has_a_block_for_each_dimension(ax):
    layer = PLLay(Landscape([1], k_max=2, dims=(1, 0)), units=1)
    layer.params["logits"] = np.log([[[1, 3], [4, 1]]])
    shown = plot.omega(layer, ax=ax).images[0].get_array()
    np.testing.assert_allclose(shown, [[0.25, 0.75, 0.8, 0.2]])
    assert [text.get_text() for text in ax.texts] == ["$H_1$", "$H_0$"]


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")
@pytest.mark.parametrize("value", [np.inf, 0, 1e-9])
def test_nothing_to_show_is_no_error(value, ax):
    image = np.full((2, 2), value)
    diagrams = Cubical(2)(image)
    for draw in (plot.diagram, plot.barcode, plot.landscapes):
        assert draw(diagrams, ax=ax) is ax
    plot.critical_cells(diagrams, image, ax=ax)
    plot.gradient(image, np.zeros((2, 2)), ax=ax)
    plot.point_gradient([[1, 1]], [[0, 0]], ax=ax)
    ax.figure.draw_without_rendering()


def test_without_axes_a_new_figure_is_made():
    matplotlib.use("agg")
    first, second = plot.cloud(SQUARE), plot.cloud(SQUARE)
    pyplot.close("all")
    assert first.figure is not second.figure


@pytest.mark.parametrize(
    ("draw", "arguments", "message"),
    [
        (plot.diagram, [Diagrams.stack([BARS])], "pick a sample"),
        (plot.barcode, [BARS.bars], "must be Diagrams"),
        (plot.landscapes, [BARS, 2], "was not computed"),
        (plot.field, [RING.T, GRID], "the grid's shape"),
        (plot.field, [np.ones((2, 2, 2))], "one sample"),
        (plot.critical_cells, [BARS, RING], "no critical cells"),
        (plot.gradient, [RING, RING.T], "one 2-D shape"),
        (plot.point_gradient, [SQUARE, SQUARE[1:]], "must agree"),
        (plot.omega, [Sequential()], r"\.stages"),
    ],
)
def test_mistakes_are_named(draw, arguments, message, ax):
    with pytest.raises((TypeError, ValueError), match=message):
        draw(*arguments, ax=ax)


def test_cells_of_another_input_are_refused(ax):
    with pytest.raises(ValueError, match="use critical_simplices"):
        plot.critical_cells(Rips()(SQUARE), SQUARE, ax=ax)
    with pytest.raises(ValueError, match="the cloud that gave"):
        plot.critical_simplices(Rips()(SQUARE), SQUARE[:2], ax=ax)


def test_a_ring_is_seen_face_on_whatever_its_plane(ax):
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    ring = np.column_stack([np.zeros(12), 2 * np.cos(angles), np.sin(angles)])
    dots, arrows = plot.point_gradient(ring, ring, ax=ax).collections
    np.testing.assert_allclose(dots.get_offsets(), ring[:, 1:], atol=1e-12)
    np.testing.assert_allclose(np.c_[arrows.U, arrows.V], ring[:, 1:] / 3, atol=1e-12)


def test_the_essential_ramp_does_not_flatten_the_tents(ax):
    assert 0.5 < plot.landscapes(BARS, 0, ax=ax).get_ylim()[1] < 1


def test_labels_and_legends_cover_nothing():
    left, right = Figure((8, 4), layout="constrained").subplots(1, 2)
    image = np.zeros((60, 60))
    image[28:33, 28:33] = np.random.default_rng(0).random((5, 5)) - 0.3
    diagrams = Cubical(2)(image)
    plot.critical_cells(diagrams, image, ax=left)
    plot.barcode(diagrams, ax=right).figure.draw_without_rendering()
    boxes = [matplotlib.text.Text.get_window_extent(text).shrunk(1, 0.8) for text in left.texts]
    assert len(boxes) > 6 and all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert not right.get_legend().get_window_extent().overlaps(right.get_window_extent())


def test_loops_lie_on_the_points_and_on_the_pixels(ax):
    edges = plot.loops(Rips(), SQUARE, ax=ax).collections[-1].get_segments()
    assert sorted(np.linalg.norm(np.diff(edge, axis=0)) for edge in edges) == [3, 3, 4, 4]
    edges = plot.loops(Cubical(2, construction="V"), RING, GRID, ax=ax).collections[-1]
    rim = {(x, y) for x in (10, 12, 14) for y in (0, 1, 2)} - {(12, 1)}
    assert set(map(tuple, np.concatenate(edges.get_segments()))) == rim


def test_weights_choose_the_loops_and_size_the_marks(ax):
    points = np.vstack([SQUARE, 2 * SQUARE + 50])
    diagrams = Rips()(points)
    weights = -2.0 * (diagrams.bars == (4, 5)).all(axis=1)
    plot.loops(Rips(), points, weights=weights, ax=ax)
    assert ax.get_legend_handles_labels()[1] == ["(4, 5): -2"]
    small, large = plot.diagram(diagrams, weights=weights, ax=ax).collections[-1].get_sizes()[::-1]
    assert large > 10 * small
