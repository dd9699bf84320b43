"""Logs of a robot whose motors are known, integrated in small steps by code that Scout does not share."""

import numpy as np

from scout_learn.core.records import Motion


def random_commands(seconds, seed=0):
    """Times, off any grid, and commands (v, ω) that each hold until the next."""
    rng = np.random.default_rng(seed)
    time = np.cumsum(rng.uniform(0.5, 2.5, seconds))
    time = np.append(0, time[time < seconds])
    return time, rng.uniform([-0.1, -1.5], [0.6, 1.5], (len(time), 2))


def drive(
    time, commands, delay=0.0, lag=1e-3, settle=lambda v, w: (v, w), pose_rate=50, slide=lambda v, w: 0
):
    """`settle` gives the velocities that a command leads to, and `slide` the speed to the left at those."""
    dt = 0.002
    clock = np.arange(0, time[-1] + 1, dt)
    targets = [(0.0, 0.0), *(settle(*command) for command in commands)]
    share, v, w, velocities = 1 - np.exp(-dt / lag), 0.0, 0.0, []
    for index in np.searchsorted(time, clock + dt / 2 - delay).tolist():
        v, w = v + share * (targets[index][0] - v), w + share * (targets[index][1] - w)
        velocities.append((v, w))
    v, w = np.transpose(velocities)
    heading = np.cumsum(w) * dt
    position = np.cumsum((v + 1j * slide(v, w)) * np.exp(1j * (heading - w * dt / 2))) * dt
    poses = np.column_stack([position.real, position.imag, np.angle(np.exp(1j * heading))])
    every = round(1 / pose_rate / dt)
    return Motion(time, commands, clock[::every], np.vstack([np.zeros(3), poses[:-1]])[::every])


def write_mrclam(folder, motion):
    folder.mkdir(exist_ok=True)
    start = 1_248_444_187
    np.savetxt(folder / "Robot1_Groundtruth.dat", np.column_stack([start + motion.pose_time, motion.poses]))
    rows = np.column_stack([start + motion.command_time, motion.commands])
    np.savetxt(folder / "Robot1_Odometry.dat", rows, header="Time [s] forward velocity angular velocity")
    return folder / "Robot1_Odometry.dat"
