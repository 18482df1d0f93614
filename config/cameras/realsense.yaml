# realsense-ros, started with align_depth.enable:=true.
/**:
  ros__parameters:
    color.topic: camera/camera/color/image_raw
    depth.topic: camera/camera/aligned_depth_to_color/image_raw
