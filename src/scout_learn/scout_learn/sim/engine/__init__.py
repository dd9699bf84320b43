"""The lidar, the motors, people and contact, for a batch of robots."""
