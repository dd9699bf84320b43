name: large
length: 0.9
width: 0.6
lidar:
  x: 0.42
  field_of_view: 4.712
