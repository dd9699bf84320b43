import tarfile

import numpy as np
import pytest
from PIL import Image

from scout_learn.core.control.pilot import Pilot
from scout_learn.core.errors import ScoutError
from scout_learn.core.geometry import to_local
from scout_learn.core.robot import Robot, load_robot
from scout_learn.evaluation.worlds import open_worlds
from scout_learn.sim.drivers.expert import Expert
from scout_learn.sim.rollout import rollout
from scout_learn.sim.simulator import Outcome, Simulator
from scout_learn.sim.worlds import barn
from scout_learn.sim.worlds.maps import load_map

YAML = (
    "image: {}\nresolution: 0.05\norigin: [1, -2, 0.5]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.25\n"
)


@pytest.fixture
def greys():
    """An L of free space in unknown grey, with no wall between them."""
    pixels = np.full((160, 200), 205, np.uint8)
    pixels[20:60, 20:180] = pixels[20:140, 20:60] = 254
    pixels[:5] = 0
    return pixels


def saved(folder, picture, name="map.pgm"):
    picture.save(folder / name)
    (folder / "map.yaml").write_text(YAML.format(name))
    return folder / "map.yaml"


def test_no_start_goal_or_route_lies_in_unknown_space(tmp_path, greys):
    worlds = open_worlds(str(saved(tmp_path, Image.fromarray(greys))), Robot())
    for seed in range(10):
        scenario = worlds.scenario(seed)
        points = np.vstack([scenario.start[:2], scenario.route, scenario.goal])
        columns, rows = (to_local(np.array([1, -2, 0.5]), points) / 0.05).astype(int).T
        assert (greys[::-1][rows, columns] == 254).all()


@pytest.mark.parametrize(
    ("mode", "name"), [("RGB", "map.png"), ("RGBA", "map.png"), ("P", "map.png"), ("L", "map.bmp")]
)
def test_a_map_may_be_any_kind_of_picture(tmp_path, greys, mode, name):
    expected = load_map(saved(tmp_path, Image.fromarray(greys))).solid
    np.testing.assert_array_equal(
        load_map(saved(tmp_path, Image.fromarray(greys).convert(mode), name)).solid, expected
    )


def test_a_map_past_the_limit_is_refused_before_it_is_read(tmp_path):
    (tmp_path / "map.pgm").write_bytes(b"P5 13000 13000 255\n")
    (tmp_path / "map.yaml").write_text(YAML.format("map.pgm"))
    with pytest.raises(ScoutError, match="150 megapixels"):
        load_map(tmp_path / "map.yaml")


def test_a_map_whose_image_is_missing_is_named(data):
    with pytest.raises(ScoutError, match=r"map\.pgm: the map's image is missing"):
        load_map(data / "maps/porto_wrong_image_name/porto.yaml")


@pytest.mark.parametrize("name", ["hospital_aws", "willow", "aws_warehouse", "olin_mac_1st_floor"])
def test_the_expert_completes_routes_on_public_maps(data, name):
    worlds = open_worlds(str(next((data / "maps" / name).glob("*.yaml"))), Robot())
    simulator = Simulator([worlds.scenario(seed) for seed in range(8)], Robot())
    assert rollout(simulator, Pilot(Expert(simulator), Robot())).rate(Outcome.SUCCESS) >= 7 / 8


def test_barn_follows_its_protocol_and_keeps_its_test_worlds_apart(data, tmp_path):
    with tarfile.open(data / "barn.tar.xz") as archive:
        for member in archive:
            number = member.name.rpartition("_")[2].partition(".")[0]
            if number.isdigit() and int(number) < 13:
                (tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    folder, jackal = tmp_path / "barn", load_robot("jackal")
    worlds = open_worlds(str(folder), jackal)
    first = worlds.scenario(0)
    assert (first.rules.optimal_time, first.rules.tolerance, first.rules.contact_body) == (
        pytest.approx(13.592 / 2, abs=1e-3),
        1,
        (0.458, 0.416),
    )
    assert len({worlds.scenario(seed).rules.optimal_time for seed in range(30)}) == 3

    copy = folder.rename(tmp_path / "copy")
    for number in (0, 6, 12):
        (copy / f"world_{number}.world").write_text("unreadable")
    worlds = open_worlds(str(copy), jackal)
    assert all(
        len(worlds.scenario(seed, split).circles) for seed in range(20) for split in ("train", "validation")
    )
    with pytest.raises(ScoutError, match="not a BARN world"):
        worlds.scenario(0)


def test_the_barn_score_is_clipped():
    scores = barn.score(np.array([1, 1, 1, 0]), np.array([6.0, 20.0, 90.0, 6.0]), np.full(4, 5.0))
    assert scores.tolist() == [0.5, 0.25, 0.125, 0]
