# zed-ros2-wrapper 5.1 or later.
/**:
  ros__parameters:
    color.topic: zed/zed_node/rgb/color/rect/image
    color.info_topic: zed/zed_node/rgb/color/rect/image/camera_info
    depth.topic: zed/zed_node/depth/depth_registered
