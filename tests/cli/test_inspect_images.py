import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from pllay_ref.cli.readers import Options, read

random = np.random.default_rng(0)
GREY = random.integers(0, 256, (5, 7), dtype=np.uint8)
DEEP = random.integers(0, 65536, (5, 7, 4), dtype=np.uint16)
LUMA = np.array([0.299, 0.587, 0.114])


@pytest.fixture
def reading(tmp_path):
    def run(content, name="image.png", save=(), **options):
        path = tmp_path / name
        if isinstance(content, bytes):
            path.write_bytes(content)
        elif name.endswith(".npy"):
            np.save(path, content)
        else:
            image = Image.fromarray(content) if isinstance(content, np.ndarray) else content
            image.save(path, **dict(save))
        return read(path, Options(**options))

    return run


def png(rows, width, bits, colour_type, height=None, **chunks):
    """Pillow writes neither 16-bit colour nor a false size."""
    head = struct.pack(">IIBBBBB", width, height or len(rows), bits, colour_type, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    parts = {"IHDR": head, **chunks, "IDAT": data, "IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body))
        + name.encode()
        + body
        + struct.pack(">I", zlib.crc32(name.encode() + body))
        for name, body in parts.items()
    )


def tiff(pixels, order="<", deflate=False, more=()):
    """One strip, in any sample type."""
    height, width, channels = np.atleast_3d(pixels).shape
    data = pixels.astype(pixels.dtype.newbyteorder(order)).tobytes()
    data = zlib.compress(data) if deflate else data
    tags = {256: width, 257: height, 258: 8 * pixels.itemsize, 259: 8 if deflate else 1}
    tags |= {262: 2 if channels > 1 else 1, 273: 8, 277: channels, 279: len(data)}
    tags |= {339: "uif".index(pixels.dtype.kind) + 1, **dict(more)}
    entries = [struct.pack(f"{order}HHIHH", tag, 3, 1, tags[tag], 0) for tag in sorted(tags)]
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(data))
    return head + data + struct.pack(f"{order}H", len(tags)) + b"".join(entries) + bytes(4)


@pytest.mark.parametrize(
    ("mode", "name"),
    [(mode, "a.png") for mode in ("L", "LA", "P", "RGB", "RGBA")]
    + [("L", name) for name in ("a.bmp", "a.gif", "a.pgm", "a.TIF")]
    + [("RGB", "a.ppm"), ("RGB", "a.webp"), ("CMYK", "a.tiff")],
)
def test_one_grey_picture_is_the_same_in_every_mode_and_format(mode, name, reading):
    result = reading(Image.fromarray(GREY).convert(mode), name, {"lossless": True})
    assert result.kind == "image" and (result.values == GREY / 255).all()


def test_one_bit(reading):
    assert (reading(GREY > 99).values == (GREY > 99)).all()


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
def test_sixteen_bit_grey_keeps_every_bit(name, reading):
    assert (reading(DEEP[..., 0], name).values == DEEP[..., 0] / 65535).all()
    assert (reading(257 * GREY.astype(np.uint16), name).values == GREY / 255).all()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (png(DEEP[..., :3].astype(">u2"), 7, 16, 2), "a.png"),
        (png(DEEP.astype(">u2"), 7, 16, 6), "a.png"),
        *((tiff(DEEP[..., :3], order, z), "a.tif") for order in "<>" for z in (False, True)),
        (tiff(DEEP, more={338: 2}), "a.tif"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_sixteen_bit_colour_keeps_every_bit(content, name, reading):
    values = reading(content, name, channel="green", background="mask").values
    assert (values == DEEP[..., 1] / 65535).all()


def test_sixteen_bit_grey_with_alpha_keeps_every_bit(reading):
    content = png(DEEP[..., :2].astype(">u2"), 7, 16, 4)
    assert (reading(content, background="mask").values == DEEP[..., 0] / 65535).all()
    assert (reading(content, channel="alpha").values == DEEP[..., 1] / 65535).all()


def test_colours_that_would_be_misread_are_refused(reading):
    with pytest.raises(ValueError, match="to 8 bits: save it as TIFF"):
        reading(b"P6 # deep\n7 5 65535\n" + DEEP[..., :3].astype(">u2").tobytes(), "a.ppm")
    with pytest.raises(ValueError, match="4 bands of RGB: save it as plain"):
        reading(tiff(DEEP, more={338: 1}), "a.tif")


@pytest.mark.parametrize("deflate", [False, True])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "u4"])
def test_measurements_in_a_tiff_keep_their_values(dtype, order, deflate, reading):
    pixels = (GREY.astype(int) - 128).astype(dtype)
    assert (reading(tiff(pixels, order, deflate), "a.tif").values == pixels).all()


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "RGBX", "CMYK"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "packbits"])
def test_a_tiff_looks_as_it_does_to_pillow(mode, compression, reading):
    image = Image.fromarray((DEEP >> 8).astype(np.uint8)[..., : 3 + ("A" in mode)]).convert(mode)
    values = reading(image, "a.tif", {"compression": compression}).values
    np.testing.assert_allclose(values, reading(image.convert("RGBA")).values, atol=1e-15)


def test_a_tiff_in_separate_planes_or_compressed_as_jpeg(reading, tmp_path):
    planes = np.moveaxis(DEEP[..., :3], -1, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    assert (read(tmp_path / "a.tif", Options(channel="red")).values == planes[0] / 65535).all()
    red = np.full((16, 16, 3), [200, 10, 10], np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", red, compression="jpeg")
    values = read(tmp_path / "a.tif", Options(channel="red")).values
    np.testing.assert_allclose(values, 200 / 255, atol=2 / 255)


def test_white_is_zero(reading):
    for pixels, white in ((GREY, 255), (DEEP[..., 0], 65535)):
        values = reading(tiff(pixels, more={262: 0}), "a.tif").values
        assert (values == (white - pixels) / white).all()


def test_a_palette_is_read_by_its_colours(reading):
    palette = random.integers(0, 256, (256, 3), dtype=np.uint8)
    image = Image.fromarray(GREY)
    image.putpalette(palette.tobytes())
    result = reading(image)
    np.testing.assert_allclose(result.values, palette[GREY] @ LUMA / 255, rtol=1e-14)
    assert "--channel" in result.notes[1]


def test_the_colour_under_a_transparent_pixel_does_not_count(reading):
    pixels = np.array([[[51, 255], [51, 0], [200, 0], [0, 51]]], dtype=np.uint8)
    assert "--background" in reading(pixels).notes[1]
    assert reading(pixels).values.tolist() == [[0.2, 1, 1, 0.8]]
    assert reading(pixels, background="black").values.tolist() == [[0.2, 0, 0, 0]]
    assert reading(pixels, background="mask").values.tolist() == [[0.2, np.inf, np.inf, 0]]


def test_a_white_drawing_lies_on_black(reading):
    pixels = np.dstack([np.full_like(GREY, 255), GREY])
    assert (reading(pixels).values == GREY / 255).all()


@pytest.mark.parametrize(
    "content",
    [
        png(np.uint8([[0, 9]]), 2, 8, 0, tRNS=b"\0\x09"),
        png(np.uint8([[0x09]]), 2, 4, 0, tRNS=b"\0\x09"),
        png(np.array([[0, 9]], ">u2"), 2, 16, 0, tRNS=b"\0\x09"),
        png(np.array([[0, 0, 0, 0, 0, 9]], ">u2"), 2, 16, 2, tRNS=b"\0\0\0\0\0\x09"),
        png(np.uint8([[0, 1]]), 2, 8, 3, PLTE=bytes(6), tRNS=b"\xff\0"),
    ],
    ids=["grey", "4 bits", "16 bits", "16-bit colour", "palette"],
)
def test_one_colour_declared_transparent(content, reading):
    assert reading(content).values.tolist() == [[0, 1]]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_upright(orientation, reading):
    places = Image.fromarray(np.arange(GREY.size, dtype=np.uint8).reshape(GREY.shape))
    exif = places.getexif()
    exif[274] = orientation
    upright = np.asarray(ImageOps.exif_transpose(places))
    for name in ("a.png", "a.tif", "a.jpg"):
        stored = reading(GREY, name).values
        assert (reading(GREY, name, {"exif": exif}).values == stored.ravel()[upright]).all()
    for pixels in (DEEP[..., 0], DEEP[..., :3]):
        stored = reading(tiff(pixels), "a.tif").values
        turned = reading(tiff(pixels, more={274: orientation}), "a.tif").values
        assert (turned == stored.ravel()[upright]).all()


@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.png"])
def test_frames(name, reading):
    frames = np.stack([GREY, GREY[::-1], 255 - GREY])
    save = {"save_all": True, "append_images": [*map(Image.fromarray, frames[1:])]}
    first = reading(GREY, name, save)
    assert (first.values == GREY / 255).all() and "frame 0 of 3 (--frame" in first.notes[1]
    assert (reading(GREY, name, save, frame=2).values == frames[2] / 255).all()
    assert (reading(GREY, name, save, frame="all").values == frames / 255).all()
    with pytest.raises(ValueError, match="--frame takes 0 to 2"):
        reading(GREY, name, save, frame=3)


def test_frames_of_different_sizes_are_no_volume(reading):
    save = {"save_all": True, "append_images": [Image.fromarray(GREY.T)]}
    with pytest.raises(ValueError, match="frames differ"):
        reading(GREY, "a.tif", save, frame="all")


@pytest.mark.parametrize("side", [8193, 10_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(side, reading):
    with pytest.raises(ValueError, match="over the limit of 67,108,864"):
        reading(png([], side, 8, 0, height=side))


def test_damaged_images(reading):
    good = png(GREY, 7, 8, 0)
    for content in (good[:20], good[:-30], good[:60] + b"?" + good[61:], b"x,y\n1,2\n"):
        with pytest.raises(ValueError, match=r"image\.png: it is damaged"):
            reading(content)
    whole = tiff(GREY, deflate=True)
    for end in range(2, len(whole) - 4):
        with pytest.raises(ValueError, match=r"a\.tif: it is damaged"):
            reading(whole[:end], "a.tif")
    with pytest.raises(ValueError, match=r"a\.tif: it is damaged"):  # its second frame is lost
        reading(whole[:-4] + struct.pack("<I", 999), "a.tif", frame="all")
    with pytest.raises(ValueError, match=r"holds nan at \[0, 1\]"):
        reading(np.float32([[1, np.nan]]), "a.tif")


@pytest.mark.parametrize(
    ("shape", "kind", "read_as", "option"),
    [
        ((9,), "image", (9,), "--as points"),
        ((9, 2), "points", (9, 2), "--as image"),
        ((9, 3), "points", (9, 3), "--as image"),
        ((9, 4), "image", (9, 4), "--as points"),
        ((9, 9), "image", (9, 9), "--as distances"),
        ((9, 8, 3), "image", (9, 8), "--as image"),
        ((9, 8, 7), "image", (9, 8, 7), "--frame N"),
    ],
)
def test_an_array_is_read_by_its_shape_and_names_the_other_reading(
    shape, kind, read_as, option, reading
):
    result = reading(random.random(shape), "a.npy")
    assert (result.kind, result.values.shape) == (kind, read_as) and option in result.notes[1]


def test_options_settle_an_array(reading):
    array = np.asfortranarray(DEEP[..., :3].astype(">u2"))
    assert (reading(array, "a.npy", kind="image").values == array).all()
    assert (reading(array, "a.npy", channel="blue").values == array[..., 2] / 65535).all()
    cloud = reading(array, "a.npy", frame=2)
    assert cloud.kind == "points" and (cloud.values == array[2]).all()
    assert (reading(GREY, "a.npy", kind="points").values == GREY).all()


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (np.array([{}, {}]), {}, "not one array of numbers"),
        (b"\x93NUMPY\x01\x00", {}, "damaged"),
        (np.ones(3, complex), {}, "complex128"),
        (np.ones((0, 2)), {}, r"shape \(0, 2\)"),
        (np.ones((2, 2, 2, 2)), {}, "--frame N"),
        (np.array([[0, 1], [np.inf, 2]]), {}, r"inf at \[1, 0\]"),
        (GREY, {"kind": "distances"}, "square"),
        (GREY, {"kind": "colour"}, "colour needs"),
        (GREY, {"columns": "x"}, "--columns does not apply"),
    ],
)
def test_a_bad_array_is_named(content, options, message, reading):
    with pytest.raises(ValueError, match=message):
        reading(content, "a.npy", **options)


def test_an_array_of_distances_is_recognised_despite_rounding(reading):
    matrix = 1 - np.corrcoef(random.random((6, 20)))
    assert reading(matrix, "a.npy").kind == "distances"
    assert reading(matrix, "a.npy", kind="image").kind == "image"
    assert reading(np.eye(6)[::-1], "a.npy").kind == "image"
