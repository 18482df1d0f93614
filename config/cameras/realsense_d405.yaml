# A D405 under realsense-ros before 4.57.4, started with align_depth.enable:=true.
# From 4.57.4 on it has the topics of any other RealSense.
/**:
  ros__parameters:
    color.topic: camera/camera/color/image_rect_raw
    depth.topic: camera/camera/aligned_depth_to_color/image_raw
