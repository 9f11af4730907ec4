import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pllay_ref.cli.readers import Options, read, table

POINTS = [[1.5, -2.25], [0.5, 3.0], [-4.75, 0.125], [2.0, 1000.5], [7.5, 8.0]]
ROWS = [[f"{x:g}" for x in point] for point in POINTS]


def text(form="{},{}", top="", end="\n"):
    return top + "".join(form.format(*row, i=i, n=i + 1) + end for i, row in enumerate(ROWS))


def commas(content):
    return content.replace(".", ",")


@pytest.fixture(scope="module")
def reading(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "points.csv"

    def run(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(path, Options(**options))

    return run


SAME = {
    "clean": text(),
    "header": text(top="x,y\n"),
    "other names": text(top="2theta,Intensity (a.u.)\n"),
    "title": text(top="Scan 3 of 2024-05-01\n\nx,y\n"),
    "title without header": text(top="My points; second try\n"),
    "title with spaces": text("{} {}", "Scan 3 of May\nx y\n"),
    "padded title": text("{};{}", "Survey;\n;\nx;y\n"),
    "export details": text(top="Exported,2024-05-01\nCount,5\n\nx,y\n"),
    "units": text("{},{},7", "x,y,mass\nmm,mm,kg\n"),
    "two headers": text(top="position,\nx,y\n"),
    "blank rows": text(top="\n", end="\n\n  \n,\n"),
    "windows": text(end="\r\n"),
    "old mac": text(end="\r"),
    "byte-order mark": text().encode("utf-8-sig"),
    "excel unicode text": text("{}\t{}", "x (µm)\ty (µm)\r\n", "\r\n").encode("utf-16"),
    "windows-1252": text(top="Länge,Höhe\n").encode("cp1252"),
    "tabs": text("{}\t{}"),
    "aligned": text("  {:>8} \t{:>10}  "),
    "spaces": text("{:>8} {:>10}"),
    "space after comma": text("{}, {}"),
    "quoted": text('"{}","{}"', '"x","y"\n'),
    "trailing separator": text("{},{},"),
    "empty first column": text(",{},{}"),
    "semicolons": text("{};{}"),
    "sep line": text("{};{}", "sep=;\n"),
    "markdown": text("| {} | {} |", "| x | y |\n|---|---|\n"),
    "decimal commas": commas(text("{};{}", "x;y\n")),
    "decimal commas, tabs": commas(text("{}\t{}")),
    "decimal commas, spaces": commas(text("{} {}")),
    "decimal commas, quoted": commas(text('"{}","{}"')),
    "minus sign": text().replace("-", "−"),
    "savetxt": "# x y\n" + "".join(f"{x:.18e} {y:.18e}\n" for x, y in POINTS),
    "comments": text(end="\n# checked in 2024\n"),
    "pandas": text("{i},{},{}", ",a,b\n"),
    "pandas, nameless": text("{i},{},{}", ",0,1\n"),
    "pandas, filtered": text("{i}{n},{},{}", ",a,b\n"),
    "r": text('"{n}" {} {}', '"a" "b"\n'),
    "id": text("{n},{},{}", "ID,east,north\n"),
    "names": text("P{n},{},{}"),
    "names with a hash": text("#{n},{},{}", "name,a,b\n"),
    "names with separators": text('"a; b, c",{},{}'),
    "dates": text("2024-05-0{n} 10:00,{},{}"),
    "class": text("{},{},{i}", "a,b,class\n"),
    "axes among others": text("{n},{1},0.5,{0}", "t,Y (m),quality,X (m)\n"),
    "code fence": "```csv\n" + text() + "```\n",
    "dotted dates": text("0{n}.05.2024;{};{}"),
    "serial dates": text("{},{},4536{n}", "a,b,Date\n"),
    "no remarks": text("{n}0,{},{},", "id,a,b,remark\n"),
    "a title that looks like names": text("{} {}", "Point cloud\n"),
    "some remarks": text(top="x,y,remark\n").replace("0.5,3", "0.5,3,doubtful"),
}


@pytest.mark.parametrize("name", SAME)
def test_a_table_as_people_save_it_gives_the_same_points(name, reading):
    result = reading(SAME[name])
    assert result.kind == "points" and result.values.tolist() == POINTS


def test_the_notes_account_for_every_line_and_column(reading):
    assert reading(commas(text("P{n};{};{}", "Survey\n\nname;x;y\n")) + "# end\n").notes == [
        "5 points in 2-D",
        "lines 4 to 8, split at each semicolon, with decimal commas (--separator, --decimal)",
        "above the data (--skip): line 1, 'Survey'; line 3, 'name;x;y'",
        "comments are on lines 9",
        "columns read (--columns): 2 'x', 3 'y'; left out: 1 'name'",
    ]


FAULTS = ["", "n/a", "NaN", "inf", "#DIV/0!", "about 2", "(1.5)", "1.5-", "1.2.3", "1_0", "1e999"]


@pytest.mark.parametrize("top", ["", "x,y\n", "a,b\n", "Title\n"])
@pytest.mark.parametrize("fault", FAULTS)
def test_no_faulty_row_is_dropped_wherever_it_is(fault, top, reading):
    for row, column in np.ndindex(len(ROWS), 2):
        rows = [list(cells) for cells in ROWS]
        rows[row][column] = fault
        with pytest.raises(ValueError, match=rf"line {row + 1 + bool(top)}\b"):
            reading(top + "\n".join(map(",".join, rows)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("x,y\n", "no row of numbers"),
        ("x,y\n1 mm,2 mm\n", "without units"),
        ("NA,NA\n" + text(), "line 1, column 1, is 'NA'"),
        ("x,y\nfoo,bar\nfoo,bar\n" + text() + "x,y\n" + text(), "line 9, 'x', 'y', has no"),
        (text() + "End of data\n", "line 6"),
        (text() + "1,2,3\n", "line 6 has 3 cells"),
        ("1,2\na,b,c\n" + text("{},{},1"), "line 1, '1', '2', has numbers"),
        (text("{} {} 1") + "1 2\n", "line 6 has 2 cells"),
        (text("P{n},{},{}") + "Total,6.75,1009.375\n", "the last row is a 'Total'"),
        ("x,y\n1,\n2,\n", "line 2"),
        ("1,5;2,5\n1.234;3,5\n", "line 2, column 1, is '1.234'"),
        (text('{},{},"'), "line 1 ends inside quotes"),
        ("x,y\n1 mm,2 mm\n" + text(), "line 2, '1 mm', '2 mm', has numbers"),
        (b"PK\x03\x04\0\0", "save a spreadsheet as CSV"),
    ],
)
def test_a_fault_is_named(content, message, reading):
    with pytest.raises(ValueError, match=message):
        reading(content)


@pytest.mark.parametrize(
    ("content", "option", "value", "points"),
    [
        ("1,234\t5\n6\t7,500\n", "decimal", "point", [[1234, 5], [6, 7500]]),
        ("1,234\t5\n6\t7,500\n", "decimal", "comma", [[1.234, 5], [6, 7.5]]),
        ("1.234;5\n6;7.500\n", "decimal", "comma", [[1234, 5], [6, 7500]]),
        ('"1,234.5",2.5\n3.5,4\n', "decimal", "point", [[1234.5, 2.5], [3.5, 4]]),
        ("1\u00a0234,5;2,5\n3,5;4\n", "decimal", "comma", [[1234.5, 2.5], [3.5, 4]]),
        ("height\n1,5\n2,25\n", "decimal", "comma", [[1.5], [2.25]]),
        ("height\n1,5\n2,25\n", "separator", "comma", [[1, 5], [2, 25]]),
        ("1,5\n2,05\n", "decimal", "comma", [[1.5], [2.05]]),
        ("1,5\n2\n3,5\n", "decimal", "comma", [[1.5], [2], [3.5]]),
        ("0,1\n0.5,2.5\n1.5,3.0\n", "skip", 1, [[0.5, 2.5], [1.5, 3]]),
        ("0,1\n0.5,2.5\n1.5,3.0\n", "skip", 0, [[0, 1], [0.5, 2.5], [1.5, 3]]),
        ("5\n" + text(), "skip", 1, POINTS),
        (text("{n},{},{}"), "columns", "2,3", POINTS),
    ],
)
def test_an_ambiguous_table_names_the_option_that_settles_it(
    content, option, value, points, reading
):
    with pytest.raises(ValueError, match=f"--{option} {value}"):
        reading(content)
    assert reading(content, **{option: value}).values.tolist() == points


@pytest.mark.parametrize(
    ("content", "points"),
    [
        ("0,1\n1,0\n1,1\n0,0\n", [[0, 1], [1, 0], [1, 1], [0, 0]]),
        ("x,y\n0,5\n1,5\n2,6\n3,7\n", [[0, 5], [1, 5], [2, 6], [3, 7]]),
        ("Some points\n4 0 0\n2 1 0\n", [[4, 0, 0], [2, 1, 0]]),
        ("3.5,4", [[3.5, 4]]),
        ("height\n1.5\n2\n", [[1.5], [2]]),
        ("x1,x2,x3,x4\n1,2,3,4\n", [[1, 2, 3, 4]]),
        ("x,y,z,w\n1,2,3,4\n", [[1, 2, 3]]),
        ("1,234;2,345\n", [[1.234, 2.345]]),
    ],
)
def test_small_and_whole_numbered_tables(content, points, reading):
    assert reading(content).values.tolist() == points


def test_a_first_row_of_whole_numbers_that_could_be_a_header_is_named(reading):
    def is_named(content, **options):
        return any(
            "pandas' header (--skip 1)" in note for note in reading(content, **options).notes
        )

    assert is_named("0,1\n5,3\n2,8\n")
    assert not is_named("0,1\n5,3\n2,8\n", skip=0)
    assert not is_named("0,2\n5,3\n2,8\n")


def test_columns_are_chosen_by_name_or_position(reading):
    content = text("{1},{n},{0}", "North,n,East\n")
    assert reading(content, columns="east, 1").values.tolist() == POINTS
    with pytest.raises(ValueError, match=r"'west' is not one column.*'North', 'n', 'East'"):
        reading(content, columns="west")


def test_a_table_can_be_a_signal_an_image_or_distances(reading):
    assert "--as image" in reading("1\n3\n2\n").notes[-1]
    assert reading("1\n3\n2\n", kind="image").values.tolist() == [1, 3, 2]
    assert reading(text(), kind="image").values.tolist() == POINTS
    assert reading(",a,b\na,0,2\nb,2,0\n", kind="distances").values.tolist() == [[0, 2], [2, 0]]


def test_a_table_past_the_limit_is_refused(reading, monkeypatch):
    monkeypatch.setattr(table, "MAX_BYTES", 2**20)
    with pytest.raises(ValueError, match="1 MiB at most"):
        reading(bytes(2**20 + 1))


@given(
    st.integers(1, 5).flatmap(
        lambda d: st.lists(
            st.lists(st.floats(-1e30, 1e30), min_size=d, max_size=d), min_size=1, max_size=3
        )
    ),
    st.sampled_from([",.", "\t.", " .", ";.", ";,"]),
    st.sampled_from(["", "Title\n\n", "\ufeff"]),
)
def test_any_floats_come_back_exactly(reading, points, style, top):
    separator, mark = style
    content = top + "\n".join(separator.join(map(repr, point)) for point in points)
    decimal = "comma" if mark == "," else "point" if separator == ";" else None
    assert reading(content.replace(".", mark), decimal=decimal).values.tolist() == points


@pytest.mark.parametrize("suffix", [".OBJ", ".ply", ".stl"])
def test_a_mesh_is_refused_by_its_extension(suffix, tmp_path):
    path = tmp_path / f"shape{suffix}"
    path.write_text(text())
    with pytest.raises(ValueError, match="save its vertices alone"):
        read(path, Options())


@pytest.mark.parametrize(
    "top",
    [
        "OFF\n5 1 0\n",
        "# torus\n\nCOFF 5 2 0\n",
        "ply\r\nformat binary_little_endian 1.0\n\0",
        "solid a\n facet normal 0 0 1\n  vertex 0 0 0\n",
        "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n",
    ],
)
def test_a_mesh_is_refused_under_any_name(top, reading):
    with pytest.raises(ValueError, match="save its vertices alone"):
        reading(text("{} {} 0", top))


@pytest.mark.parametrize(
    ("form", "top"),
    [
        ("P{n},{},{}", "name,x,y\na,,\n"),
        ("P{n},{},{}", "site,east,north\na,?,missing\nb,,\n"),
        ("{},{}", "x,y\n-,-\n"),
        ("{} {}", "# x y\n- -\n"),
        ("{},{},ok", "x,y,remark\n,,lost\n"),
    ],
)
def test_a_row_without_values_below_the_header_is_an_error(form, top, reading):
    skip = top.count("\n")
    with pytest.raises(ValueError, match=rf"line 2, .* has no numbers.*--skip {skip}"):
        reading(text(form, top))
    assert reading(text(form, top), skip=skip).values.tolist() == POINTS


@pytest.mark.parametrize("units", ["-,mm,mm", ",%,°", ",[-],[-]", "unit,-,m"])
def test_units_below_the_header_are_not_data(units, reading):
    assert reading(text("P{n},{},{}", f"name,x,y\n{units}\n")).values.tolist() == POINTS


@pytest.mark.parametrize("counter", ["10{n}", "00{n}", "2024000{i}"])
def test_a_counter_may_start_anywhere(counter, reading):
    content = text(counter + ",{},{}", "PointID,Easting,Northing\n")
    with pytest.raises(ValueError, match="--columns 2,3 to leave it out, or --columns 1,2,3"):
        reading(content)
    assert reading(content, columns="2,3").values.tolist() == POINTS
    assert reading(text(counter + ",{},{}", "x,y,z\n")).values.shape == (5, 3)


@pytest.mark.parametrize("kind", ["distances", "image"])
def test_inf_is_what_never_enters(kind, reading):
    content = "0,1,inf\n1,0,2\n+Infinity,2,0\n"
    assert reading(content, kind=kind).values.tolist() == [
        [0, 1, np.inf],
        [1, 0, 2],
        [np.inf, 2, 0],
    ]
    for fault in ("-inf", "nan", "1e999"):
        with pytest.raises(ValueError, match="line 1, column 3"):
            reading(content.replace("inf", fault), kind=kind)


@pytest.mark.parametrize(
    ("form", "top"),
    [
        ("{} {} 7", "OFF\n5 0 0\n"),
        ("{} {} 7 # a point", "# a cloud\n\nOFF 5 0 0\n"),
        ("{} {} 7 255 0 0 255", "COFF\r\n5 0 0\r\n"),
        ("{} {} 7", "nOFF\n3 5 0 0\n"),
        ("{} {} 7", "nOFF\n3\n5 0 0\n"),
    ],
)
def test_an_off_file_without_faces_is_its_points(form, top, reading):
    assert reading(text(form, top)).values.tolist() == [[*point, 7] for point in POINTS]
    with pytest.raises(ValueError, match="announces '6' points"):
        reading(text(form, top.replace("5", "6")))


MATRIX = [[0, 1, 2, 3], [1, 0, 4, 5.5], [2, 4, 0, np.inf], [3, 5.5, np.inf, 0]]


@pytest.mark.parametrize(
    "content",
    [
        "\n1,\n2,4,\n3,5.5,inf,\n",
        "Distances\n# in km\n1\n2 4\n3 5.5 inf",
        "0\n1;0\n2;4;0\n3;5.5;inf;0\n",
        "1,2,3\n4,5.5\ninf\n",
        "0 1 2 3\n0 4 5.5\n0 inf\n0\n",
        "0 1 2 3\n1 0 4 5.5\n2 4 0 inf\n3 5.5 inf 0\n",
        ",a,b,c,d\na,0,1,2,3\nb,1,0,4,5.5\nc,2,4,0,inf\nd,3,5.5,inf,0\n",
    ],
)
def test_a_matrix_of_distances_or_either_half_is_recognised(content, reading):
    result = reading(content)
    assert result.kind == "distances" and result.values.tolist() == MATRIX


def test_a_square_table_is_points_unless_it_looks_like_distances(reading):
    assert reading("0 7 2 3\n9 0 4 5\n2 4 0 6\n3 5 6 0\n").kind == "points"
    symmetric = "0 9 2 3\n9 0 4 5\n2 4 0 6\n3 5 6 0\n"
    assert "--as points" in reading(symmetric).notes[-1]
    assert reading(symmetric, kind="points").kind == "points"
    assert reading("Title\na,b\nP,1,2\n").kind == "points"
    with pytest.raises(ValueError, match="a value on line 3 is 'x'"):
        reading("1\n2,4\n3,x,6\n")


def test_a_header_in_the_format_of_perseus_is_not_taken_for_pixels(reading):
    content = "2\n3\n2\n" + "1.5\n" * 6
    for kind in (None, "image"):
        with pytest.raises(ValueError, match=r"Perseus's format.*\[3:\].reshape\(2, 3\).*--skip 0"):
            reading(content, kind=kind)
    assert len(reading(content, skip=0).values) == 9 and len(reading(content + "1").values) == 10


def test_condensed_distances_are_not_taken_for_one_point(reading):
    with pytest.raises(ValueError, match="squareform"):
        reading("1,2,3,4,5.5,6\n")
    assert reading("1,2,3,4,5.5,6\n", kind="points").values.shape == (1, 6)
