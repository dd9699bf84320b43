import numpy as np
import pytest
from PIL import Image

from scout_learn import ScoutError
from scout_learn.sim.worlds.maps import load_map

YAML = (
    "image: map.png\nresolution: 1\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.2\n"
)
GREYS = np.array([[0, 254, 255]], np.uint8)


def solid(folder, picture, more="", **options):
    picture.save(folder / "map.png", **options)
    (folder / "map.yaml").write_text(YAML + more)
    return load_map(folder / "map.yaml").solid[1, 1:-1].tolist()


@pytest.mark.parametrize("more", ["mode: Trinary", "mode: SCALE", "floor: 2\ndocks: [{x: 1}]"])
def test_what_map_server_passes_over_is_passed_over(tmp_path, more):
    assert solid(tmp_path, Image.fromarray(GREYS), more) == [True, False, False]


def test_an_unknown_mode_is_named(tmp_path):
    with pytest.raises(ScoutError, match="did you mean 'trinary'"):
        solid(tmp_path, Image.fromarray(GREYS), "mode: trinery")


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (GREYS, {"transparency": 255}),
        (GREYS.astype(np.uint16) * 257, {"transparency": 65535}),
        (np.dstack([GREYS] * 3), {"transparency": (255, 255, 255)}),
        (np.dstack([GREYS, np.array([[255, 255, 0]], np.uint8)]), {}),
    ],
)
def test_a_transparent_pixel_is_unknown(tmp_path, pixels, options):
    assert solid(tmp_path, Image.fromarray(pixels), **options) == [True, False, True]
