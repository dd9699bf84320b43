"""Each dynamics model against the ideal one, trained on MRCLAM dataset 6 and tested on dataset 7.

python examples/mrclam_dynamics.py FOLDER    # the folder holds MRCLAM_Dataset6 and MRCLAM_Dataset7
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from scout_learn.jobs import fit_dynamics
from scout_learn.report.text import Table


def compare(folder):
    rows = []
    for log in sorted(folder.glob("MRCLAM_Dataset6/Robot*_Odometry.dat")):
        with TemporaryDirectory() as scratch:
            test, out = folder / "MRCLAM_Dataset7" / log.name, Path(scratch, "dynamics.npz")
            result = fit_dynamics.run(fit_dynamics.Settings(logs=(log,), test=(test,), out=out))
        ideal = result["models"][0]
        for model in result["models"]:
            rows.append([log.name.split("_")[0], model["name"]])
            for error in ("position_error", "heading_error"):
                rows[-1] += [model[error]["5"], ideal[error]["5"] / model[error]["5"]]
    columns = ["robot", "model", "position (m)", "times lower", "heading (rad)", "times lower"]
    return Table("Mean error after 5 s, open loop", columns, rows)


if __name__ == "__main__":
    print(compare(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
