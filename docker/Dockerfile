ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base

SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /scout

# The two skipped keys are pip's, and go into the virtual environment below.
COPY src/scout_learn/package.xml src/scout_learn/
COPY src/scout_learn_ros/package.xml src/scout_learn_ros/
# Ubuntu drops old versions of its packages, so pinning them would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv \
    && rosdep update --rosdistro "${ROS_DISTRO}" \
    && rosdep install --yes --from-paths src --ignore-src --skip-keys "mcap-ros2-support python3-rosbags-pip" \
    && rm -rf /var/lib/apt/lists/*

COPY . .
RUN docker/build.sh && useradd --create-home --non-unique --uid 1000 scout && install -d -o scout /data

USER 1000
WORKDIR /data
ENTRYPOINT ["/scout/docker/entrypoint.sh"]
CMD ["ros2", "launch", "scout_learn_ros", "demo.launch.py"]
