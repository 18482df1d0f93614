# Not yet run. The public datasets are not here, so the tests on real data skip.
name: ROS 2
on: [push, pull_request]
permissions:
  contents: read

jobs:
  install:
    name: The recipe of docs/install.md
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, kilted, lyrical, rolling]
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      image: ros:${{ matrix.distro }}-ros-base
      options: --shm-size=2g # for Fast DDS's segments
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/sal_ros
      - run: apt-get update && rosdep update --rosdistro ${{ matrix.distro }}
      - name: Install
        run: |
          source /opt/ros/${{ matrix.distro }}/setup.bash
          rosdep install --from-paths src -i -y
          colcon build
      - name: Check the install
        run: |
          source install/setup.bash
          colcon test
          colcon test-result --verbose

  docker:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: docker build -t sal_ros .
      - run: docker run --rm --user "$(id -u):$(id -g)" sal_ros sal-ros demo

  test:
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, kilted]
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: ros:${{ matrix.distro }}-ros-base
      options: --shm-size=2g # for Fast DDS's segments
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install the dependencies
        run: |
          apt-get update
          apt-get install -y ffmpeg libegl1 libgl1 libusb-1.0-0 python3-venv ros-${{ matrix.distro }}-cv-bridge
          rosdep update --rosdistro ${{ matrix.distro }}
          rosdep install --from-paths . -i -y
      - name: Build and test
        # Without CI, the tests that need Chromium or Debian's own cv_bridge skip.
        run: |
          source /opt/ros/${{ matrix.distro }}/setup.bash
          CI= make test
