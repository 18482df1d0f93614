# depthai-ros 3, started with driver.launch.py. The camera itself undistorts the colour.
/**:
  ros__parameters:
    color.topic: oak/rgb/image_raw
    depth.topic: oak/stereo/image_raw
