# depthai-ros 2, whose camera.launch.py rectifies the colour and aligns the depth to that.
/**:
  ros__parameters:
    color.topic: oak/rgb/image_rect
    depth.topic: oak/stereo/image_raw
