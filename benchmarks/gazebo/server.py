"""One gzserver with a Jackal in it. Physics waits for Python, so load does not change a result."""

import os
import socket
import struct
import subprocess
import tempfile
from collections import namedtuple
from pathlib import Path

import messages
import numpy as np
import sdf

from scout_learn.core.geometry import wrap

HERE = Path(__file__).resolve().parent
PREFIX = Path(os.environ.get("GAZEBO", HERE.parent / ".gazebo")).resolve()
ODOMETRY_PERIOD = 20  # ms; wheel odometry, IMU and filter all run at 50 Hz
State = namedtuple("State", "x y heading speed sideways turn_rate wheel_speed wheel_turn_rate touched")
_STEP, _COMMAND, _PLACE, _SCAN = range(4)


class Odometry:
    """A Kalman filter on (x, y, heading, v, ω, a), with robot_localization's default process noise.

    It fuses the wheels' v and ω with a noisy, biased IMU's heading and ω, as the Jackal's does.
    """

    NOISE = np.diag([0.05, 0.05, 0.06, 0.025, 0.02, 0.01])
    SEES = np.eye(6)[[3, 4, 2, 4]]
    TRUST = np.diag([0.001, 0.03, 0.005**2, 0.005**2])

    def __init__(self, state, rng):
        self.rng, self.bias = rng, rng.normal(0, 0.005, 2)
        self.x, self.p = np.array([0, 0, state.heading + self.bias[0], 0, 0, 0]), np.eye(6) * 1e-9

    def update(self, state, dt=ODOMETRY_PERIOD / 1000):
        move = np.eye(6)
        move[0, 3], move[1, 3] = dt * np.cos(self.x[2]), dt * np.sin(self.x[2])
        move[2, 4] = move[3, 5] = dt
        self.x, self.p = move @ self.x, move @ self.p @ move.T + self.NOISE * dt
        imu = np.array([state.heading, state.turn_rate]) + self.bias + self.rng.normal(0, 0.005, 2)
        surprise = np.array([state.wheel_speed, state.wheel_turn_rate, *imu]) - self.SEES @ self.x
        surprise[2] = wrap(surprise[2])
        gain = self.p @ self.SEES.T @ np.linalg.inv(self.SEES @ self.p @ self.SEES.T + self.TRUST)
        self.x, self.p = self.x + gain @ surprise, (np.eye(6) - gain @ self.SEES) @ self.p


class Gazebo:
    """A context manager. `ms` is the time since the robot was placed."""

    def __init__(self, scenario):
        if not (PREFIX / "bin/gzserver").exists():
            raise SystemExit(f"{PREFIX} holds no Gazebo; `make gazebo` installs it")
        plugins = _build_plugin().parent
        self._home = tempfile.TemporaryDirectory(prefix="scout_gazebo_")
        world, self._log = Path(self._home.name, "run.world"), Path(self._home.name, "server.log")
        world.write_text(sdf.world_of(scenario))
        self._link, theirs = socket.socketpair()
        env = {  # not the prefix's activation script, which points the model database at the internet
            "HOME": self._home.name,
            "PATH": f"{PREFIX}/bin:/usr/bin:/bin",
            "BRIDGE_FD": str(theirs.fileno()),
            "GAZEBO_IP": "127.0.0.1",
            "IGN_IP": "127.0.0.1",
            "GAZEBO_MODEL_DATABASE_URI": "",
            "GAZEBO_RESOURCE_PATH": f"{PREFIX}/share/gazebo-11",
            "GAZEBO_PLUGIN_PATH": str(plugins),  # conda's build cannot load a plugin by its absolute path
        }
        command = [HERE / "alone.sh", PREFIX / "bin/gzserver", "--seed", str(scenario.seed + 1), world]
        with self._log.open("w") as log, theirs:
            self._server = subprocess.Popen(
                command, env=env, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self._link.settimeout(300)
        self._replies = self._link.makefile("rb")
        self._receive(len(State._fields))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.kill()
        self._server.wait()
        self._home.cleanup()

    def place(self, pose, rng):
        """Odometry starts at (0, 0), with the IMU's absolute heading."""
        self._send(_PLACE, *pose)
        self._step(300)  # to settle
        self.ms, self.odometry = 0, Odometry(self.state, rng)

    def command(self, speed, turn_rate):
        self._send(_COMMAND, speed, turn_rate)

    def step(self, ms):
        while ms:
            part = min(ms, ODOMETRY_PERIOD - self.ms % ODOMETRY_PERIOD)
            self._step(part)
            self.ms, ms = self.ms + part, ms - part
            if self.ms % ODOMETRY_PERIOD == 0:
                self.odometry.update(self.state)

    def scan(self):
        self._send(_SCAN)
        return messages.scan(self.ms, self._receive(sdf.BEAMS))

    def odom(self):
        return messages.odometry(self.ms, "odom", *self.odometry.x[:5])

    def _step(self, ms):
        self._send(_STEP, ms)
        self.state = State(*self._receive(len(State._fields)).tolist())

    def _send(self, operation, a=0, b=0, c=0):
        self._link.sendall(struct.pack("4d", operation, a, b, c))

    def _receive(self, count):
        try:
            return np.frombuffer(self._replies.read(8 * count), count=count)
        except (OSError, ValueError):
            said = self._log.read_text()[-2000:]
            self.__exit__()
            raise SystemExit(f"gzserver gave no answer:\n{said}") from None


def _build_plugin():
    """With the prefix's own compiler, if it is out of date."""
    source, plugin = HERE / "bridge.cc", PREFIX / "scout_bridge/libbridge.so"
    if not plugin.exists() or plugin.stat().st_mtime < source.stat().st_mtime:
        plugin.parent.mkdir(exist_ok=True)
        env = {
            "PATH": f"{PREFIX}/bin:/usr/bin:/bin",
            "PKG_CONFIG_PATH": f"{PREFIX}/lib/pkgconfig:{PREFIX}/share/pkgconfig",
        }
        flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "gazebo"], env=env, text=True)
        command = ["g++", "-O1", "-w", "-shared", "-fPIC", source, "-o", plugin, "-Wl,--as-needed"]
        subprocess.run(
            [*command, *flags.split(), "-std=c++17", f"-Wl,-rpath,{PREFIX}/lib"], env=env, check=True
        )
    return plugin
