# OrbbecSDK_ROS2, started with depth_registration:=true.
/**:
  ros__parameters:
    color.topic: camera/color/image_raw
    depth.topic: camera/depth/image_raw
