# The lidar is the BARN benchmark's. Accelerations, delay, lag and slip are estimates.
name: jackal
length: 0.508
width: 0.432
max_speed: 2.0
max_turn_rate: 4.0
max_acceleration: 5.0
max_turn_acceleration: 15.0
gyro: true
lidar:
  x: 0.055
  z: 0.3
  beams: 720
  field_of_view: 4.712389
  range_min: 0.1
  range_max: 30.0
  rate: 10
