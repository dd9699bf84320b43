"""Why a robot does what it does."""

from enum import IntEnum, auto


class Reason(IntEnum):
    """Where several apply, the greatest is given. From ARRIVED on, the command is zero."""

    DRIVING = 0
    SLOWED_FOR_A_CORNER = auto()
    SLOWED_FOR_POSSIBLE_BLOCKAGE = auto()
    SLOWED_FOR_OBSTACLE = auto()
    OBSTACLE_IN_THE_WAY = auto()
    WORKING_ITSELF_FREE = auto()
    GIVING_WAY = auto()
    ARRIVED = auto()
    CORRIDOR_BLOCKED = auto()
    GAVE_UP = auto()
    NO_GOAL = auto()
    BASE_DOES_NOT_MOVE = auto()
    WHEELS_SLIP = auto()
    POLICY_FAILED = auto()
    SCANS_DISAGREE_WITH_ODOMETRY = auto()
    ODOMETRY_FROZEN = auto()
    ODOMETRY_LATE = auto()
    ODOMETRY_JUMPED = auto()
    SCANS_LATE = auto()
    SCANS_FROZEN = auto()
    LIDAR_PARTLY_BLIND = auto()
    LIDAR_COVERS_TOO_LITTLE = auto()
    LIDAR_BLIND = auto()
    TIME_JUMPED_BACKWARDS = auto()
    TWO_SENDERS_ON_A_SENSOR_TOPIC = auto()
    INVALID_DATA = auto()

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")

    @property
    def is_fault(self) -> bool:
        return self >= Reason.BASE_DOES_NOT_MOVE

    @property
    def is_sensor_fault(self) -> bool:
        return self >= Reason.SCANS_DISAGREE_WITH_ODOMETRY

    @property
    def explanation(self) -> str:
        """The name, with the cause and the remedy where the name leaves them open."""
        return f"{self}: {_REMEDIES[self]}" if self in _REMEDIES else str(self)


_REMEDIES = {
    Reason.GAVE_UP: "no progress; give a new goal, or enable it again",
    Reason.BASE_DOES_NOT_MOVE: (
        "odometry shows no motion; check the emergency stop, the odometry and the base's clock"
    ),
    Reason.WHEELS_SLIP: "odometry moves but the scans stand still; free it, or check the scans' delay",
    Reason.SCANS_DISAGREE_WITH_ODOMETRY: (
        "they show another motion; check the lidar's mount, its direction and its delay"
    ),
    Reason.ODOMETRY_FROZEN: "it reports a speed, but its pose stands still; restart the base's driver",
    Reason.ODOMETRY_LATE: "its stamps are far behind the scans'; check its delay, and that the clocks agree",
    Reason.ODOMETRY_JUMPED: "a goal in its frame is dropped",
    Reason.SCANS_LATE: "their stamps are too old; check the lidar's delay, and that the clocks agree",
    Reason.SCANS_FROZEN: "the same ranges are repeated while the robot moves; restart the lidar's driver",
    Reason.LIDAR_PARTLY_BLIND: "much of what it saw has stopped answering; check the lidar",
    Reason.TWO_SENDERS_ON_A_SENSOR_TOPIC: "give each lidar and each odometry source its own topic",
}
