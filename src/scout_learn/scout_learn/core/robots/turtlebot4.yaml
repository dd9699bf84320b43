# Accelerations, delay, lag and slip are estimates; `scout fit dynamics` measures your own.
name: turtlebot4
length: 0.342
width: 0.339
corner_radius: 0.169
max_speed: 0.306
max_turn_rate: 1.9
max_acceleration: 0.9
max_turn_acceleration: 6.0
gyro: true
lidar:
  x: -0.04
  z: 0.19
  yaw: 1.5707963
  beams: 720
  range_min: 0.15
  range_max: 12.0
  rate: 8
