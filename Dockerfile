# Not yet built or run.
#
#   docker build -t sal_ros .
#   docker run --rm --network host --ipc host -v sal_ros_cache:/root/.cache sal_ros \
#     ros2 launch sal_ros discovery.launch.xml camera:=realsense
FROM ros:jazzy-ros-base
SHELL ["/bin/bash", "-c"]
WORKDIR /opt/sal_ros

COPY package.xml src/sal_ros/
COPY requirements/robot.txt .
RUN apt-get update && rosdep update --rosdistro jazzy \
    && apt-get install -y --no-install-recommends python3-venv \
    && rosdep install --from-paths src -i -y --skip-keys "python3-numba python3-rosbags-pip" \
    && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv --system-site-packages venv && touch venv/COLCON_IGNORE \
    && venv/bin/pip install --no-cache-dir -r robot.txt \
        "numpy==$(python3 -c 'import numpy; print(numpy.__version__)')"
ENV PATH=/opt/sal_ros/venv/bin:$PATH

COPY . src/sal_ros
RUN source /opt/ros/jazzy/setup.bash && colcon build && rm -rf build log

# Kernels are compiled for the processor at hand, so on the first run and not here.
ENTRYPOINT ["/bin/bash", "-c", "source /opt/sal_ros/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "sal_ros", "discovery.launch.xml"]
