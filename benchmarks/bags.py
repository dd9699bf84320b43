"""An hour's bag → training table, beside rosbags' typed decoding alone: `bags.py [ROS_2_BAG...]`.

With --long, the time and memory of hours of scans instead.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from recordings import STORAGES, chosen_bags, repeat, write_circles
from rosbags.highlevel import AnyReader
from timing import cpu_seconds, report, scout

from scout_learn.core.robot import Lidar, Robot
from scout_learn.logs.load import load_demonstrations
from scout_learn.logs.settings import BagSettings

LOAD = """
import sys, time
from scout_learn.logs.load import load_demonstrations
from scout_learn.logs.settings import BagSettings
(table,) = load_demonstrations([sys.argv[1]], BagSettings())[0].values()
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(f"{len(table.time):>9,} scans {time.process_time():6.1f} s {int(peak) / 1000:6.0f} MB at most")
"""


def decode(path: Path) -> None:
    with AnyReader([path]) as reader:
        for link, _, raw in reader.messages():
            reader.deserialize(raw, link.msgtype)


def compare(source: Path, storage: str) -> None:
    with TemporaryDirectory() as scratch:
        path = repeat(source, Path(scratch), storage, minutes=60)
        count, theirs = scout("inspect", path)["bags"][0]["messages"], cpu_seconds(partial(decode, path))
        for name, work in {
            "load_demonstrations": partial(load_demonstrations, [path], BagSettings()),
            "scout inspect": partial(scout, "inspect", path),
        }.items():
            report(f"  {name}, {storage}, messages", count / cpu_seconds(work), "rosbags", count / theirs, 6)


def long_drives(folder: Path) -> None:
    for hours in 1, 4:
        path = write_circles(folder / str(hours), Robot(lidar=Lidar(beams=1080, rate=40)), 12 * hours, 12_000)
        print(f"{hours} h of 1,080 beams at 40 Hz:", end="", flush=True)
        subprocess.run([sys.executable, "-c", LOAD, path], check=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        if "--long" in sys.argv:
            long_drives(Path(scratch))
        else:
            for bag in chosen_bags(Path(scratch), "bags/tb4_mac_first_floor", "more_bags/fr079_derived"):
                print(f"An hour of {bag.name}")
                for storage in STORAGES:
                    compare(bag, storage)
