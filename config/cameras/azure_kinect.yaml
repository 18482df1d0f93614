# Azure_Kinect_ROS_Driver.
/**:
  ros__parameters:
    color.topic: rgb/image_raw
    depth.topic: depth_to_rgb/image_raw
