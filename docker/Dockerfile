ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base

SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /scout

COPY src/scout_learn/package.xml src/scout_learn/
COPY src/scout_learn_ros/package.xml src/scout_learn_ros/
RUN apt-get update \
    && rosdep update --rosdistro "${ROS_DISTRO}" \
    && rosdep install --yes --from-paths src --ignore-src \
    && rm -rf /var/lib/apt/lists/*

COPY . .
# hadolint ignore=SC1090
RUN source "/opt/ros/${ROS_DISTRO}/setup.bash" \
    && PIP_NO_CACHE_DIR=1 docker/build.sh \
    && useradd --create-home --non-unique --uid 1000 scout \
    && install -d -o scout /data

USER 1000
WORKDIR /data
ENTRYPOINT ["/scout/docker/entrypoint.sh"]
CMD ["ros2", "launch", "scout_learn_ros", "demo.launch.py"]
