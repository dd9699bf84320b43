name: scout

x-scout: &scout
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args:
      ROS_DISTRO: ${ROS_DISTRO:-jazzy}
  init: true
  environment: &environment
    ROS_AUTOMATIC_DISCOVERY_RANGE: LOCALHOST

services:
  # The whole loop. `docker compose cp demo:/data/demo .` then fetches the report and the models.
  demo:
    <<: *scout
    command: [scout, demo, --out, /data/demo]

  test:
    <<: *scout
    working_dir: /scout
    command: [python, -m, pytest, -p, "no:cacheprovider"]

  # The demo launch file with RViz, on the host's X server.
  rviz:
    <<: *scout
    environment:
      <<: *environment
      DISPLAY: ${DISPLAY:-:0}
      LIBGL_ALWAYS_SOFTWARE: "1"
    volumes:
      - /tmp/.X11-unix:/tmp/.X11-unix:ro
    command: [ros2, launch, scout_learn_ros, demo.launch.py, "rviz:=true"]
