# Accelerations, delay, lag and slip are estimates; `scout fit dynamics` measures your own.
name: turtlebot3_burger
length: 0.14
width: 0.178
corner_radius: 0.02
centre: -0.032
max_speed: 0.22
max_turn_rate: 2.84
max_acceleration: 2.5
max_turn_acceleration: 6.0
command_timeout: 0  # it keeps driving when commands stop
gyro: true
lidar:
  x: -0.032
  z: 0.18
  beams: 360
  range_min: 0.12
  range_max: 3.5
  rate: 5
