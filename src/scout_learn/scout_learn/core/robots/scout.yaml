# The simulator's default robot, with every key. In your own profile, list only what you know: the rest
# stays as the model or the bag has it, or else as here.
name: scout
length: 0.42                # m
width: 0.36                 # m
corner_radius: 0.0          # m; half the width makes a round body
centre: 0.0                 # m, body centre ahead of the wheel axle
footprint: []               # [x, y] of each corner, as in Nav2; it overrules the four lines above
max_speed: 0.8              # m/s
max_turn_rate: 1.8          # rad/s
max_acceleration: 1.5       # m/s^2
max_turn_acceleration: 5.0  # rad/s^2
max_cornering: 100.0        # m/s^2, the most speed times turn rate; lower it for a robot that skids
command_timeout: 0.5        # s; 0 if the base keeps driving when commands stop
delay: 0.05                 # s until a command reaches the motors
lag: 0.1                    # s, time constant of the motors
gain: 1.0                   # speed reached over speed commanded
turn_gain: null             # the same of the turn rate, if it differs
pivot: 0.0                  # m ahead of the base origin, about which it turns; a skid-steer's is not 0
slip: 0.02                  # mean share of wheel travel that is lost
gyro: false                 # whether odometry takes its heading from a gyro
lidar:
  x: 0.0                    # m; x, y, z, roll, pitch and yaw are its pose in the base frame
  y: 0.0
  z: 0.2
  roll: 0.0                 # rad; 3.14159 is upside down
  pitch: 0.0
  yaw: 0.0
  beams: 360
  field_of_view: 6.283185307179586  # rad
  range_min: 0.1            # m
  range_max: 8.0            # m
  rate: 10                  # Hz
  noise: 0.01               # m
  dropout: 0.01             # share of beams that return nothing
  mask_body: true           # ignore hits inside the body's outline
  self_hits: []             # [from, to, range] for each sector where it sees the robot itself
