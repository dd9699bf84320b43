"""All of `scout rebuild`, beside the scan matching alone of KISS-ICP and small_gicp: `matching.py [BAG...]`.

The peers get odometry as their first guess and the scans as Scout has corrected them for sweep and delay.
Each is tried at several voxel sizes. All poses go through the same mapping, and are judged by its fidelity.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
from recordings import chosen_bags
from timing import cpu_seconds, report, run_peer, scout

from scout_learn.logs.align.drive import Drive
from scout_learn.logs.faults import check_scans
from scout_learn.logs.formats.bags import open_bag
from scout_learn.logs.place.quality import fidelity
from scout_learn.logs.place.runs import Run, locate_scans
from scout_learn.logs.place.stretches import cut
from scout_learn.logs.profile import find_robot
from scout_learn.logs.settings import BagSettings

VOXELS = 0.05, 0.1, 0.2, 0.4  # m


def fidelity_of(runs: list[Run]) -> float:
    judged = [stretch.judged for run in runs for stretch in cut(run, None)]
    return fidelity(*map(np.vstack, zip(*judged, strict=True)))


def compare(path: Path, given: Path) -> None:
    with open_bag(path) as bag, np.errstate(invalid="ignore"):
        drive = Drive(bag, BagSettings(), ["scan", "odom", "tf_static", "tf"])
        robot = find_robot(drive)
        runs = locate_scans(drive, robot, check_scans(drive, robot).trusted)
    seconds = cpu_seconds(lambda: scout("rebuild", path, "--out", Path(mkdtemp(dir=given.parent), "maps")))
    ends, points, steps = np.cumsum([len(run.rows) for run in runs]), [], []
    for _, track, odometry, timing, _ in runs:
        time = track.sweeps.time + timing.offset
        points.append(track.sweeps.rays(0 * track.poses, track.drifts).ends)
        steps.append(odometry.steps(np.append(time[0], time[:-1]), time))
    np.savez(given, points=np.vstack(points), steps=np.vstack(steps), ends=ends)
    print(f"{path.name}: Scout's fidelity is {fidelity_of(runs):.3f}")
    for peer in "KISS-ICP", "small_gicp":
        tried = {}
        for voxel in VOXELS:
            [rate] = run_peer("scan_matchers.py", given, peer, voxel)
            poses = np.split(np.load(f"{given}.npy"), ends[:-1])
            theirs = [
                run._replace(track=replace(run.track, poses=own))
                for run, own in zip(runs, poses, strict=True)
            ]
            tried[voxel] = fidelity_of(theirs), rate
        for voxel, (reached, rate) in tried.items():
            target = (
                2 if peer == "KISS-ICP" and voxel == max(tried, key=tried.get) else None
            )  # its most faithful
            report(
                f"  {voxel} m voxels give a fidelity of {reached:.3f}", ends[-1] / seconds, peer, rate, target
            )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for path in chosen_bags(Path(scratch), "more_bags/fr079_derived"):
            compare(path, Path(scratch) / "scans.npz")
