# The BARN benchmark's Jackal. How it answers commands was measured in Gazebo; a real one's will differ.
name: jackal
length: 0.508
width: 0.432
max_speed: 2.0
max_turn_rate: 4.0
max_acceleration: 2.3
max_turn_acceleration: 15.0
max_cornering: 2.3
delay: 0.05
lag: 0.01
turn_gain: 1.37
pivot: 0.127
slip: 0.0
gyro: true
lidar:
  x: 0.055
  z: 0.3
  beams: 720
  field_of_view: 4.712389
  range_min: 0.1
  range_max: 30.0
  rate: 10
