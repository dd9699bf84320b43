# A Neato Botvac. Its front corners are square. Accelerations and slip are estimates.
name: neato
length: 0.33
width: 0.335
corner_radius: 0.03
max_speed: 0.3
max_turn_rate: 2.4
max_acceleration: 1.0
max_turn_acceleration: 5.0
command_timeout: 0  # it keeps driving when commands stop
delay: 0.25
lidar:
  x: -0.1016
  z: 0.0889
  yaw: 3.1415927
  beams: 360
  range_min: 0.15
  range_max: 3.5  # its driver says 5, but little comes back from so far
  rate: 5
  noise: 0.005
  dropout: 0.5
