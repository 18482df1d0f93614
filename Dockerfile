# Not yet built or run. docs/install.md explains the options.
#
#   docker build -t sal_ros .
#   docker run --rm --network host --ipc host --user "$(id -u):$(id -g)" sal_ros \
#     ros2 launch sal_ros discovery.launch.xml camera:=realsense
ARG DISTRO=jazzy
FROM ros:${DISTRO}-ros-base
SHELL ["/bin/bash", "-c"]
WORKDIR /opt/sal_ros

COPY package.xml src/sal_ros/
RUN apt-get update && rosdep update --rosdistro "$ROS_DISTRO" \
    && rosdep install --from-paths src -i -y \
    && rm -rf /var/lib/apt/lists/*

COPY . src/sal_ros
RUN source "/opt/ros/$ROS_DISTRO/setup.bash" && colcon build && rm -rf build log ~/.cache

# The pretrained networks that go into the image; an empty list leaves them out.
ARG NETWORKS="features masks"
ENV HF_HUB_CACHE=/opt/sal_ros/networks
# The container may run as any user, and the recogniser downloads its own network here.
RUN source install/setup.bash && mkdir "$HF_HUB_CACHE" \
    && if [ -n "$NETWORKS" ]; then sal-ros download $NETWORKS; fi \
    && chmod -R a+rwX "$HF_HUB_CACHE" && rm -rf ~/.cache

# Fast DDS's shared memory works only between processes of one user, and a driver's is rarely root.
USER 1000:1000
ENV HOME=/tmp
WORKDIR /tmp
ENTRYPOINT ["/bin/bash", "-c", "source /opt/sal_ros/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "sal_ros", "discovery.launch.xml"]
