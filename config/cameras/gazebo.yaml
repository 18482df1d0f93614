# Gazebo's rgbd_camera sensor, through ros_gz_bridge.
/**:
  ros__parameters:
    color.topic: rgbd_camera/image
    depth.topic: rgbd_camera/depth_image
