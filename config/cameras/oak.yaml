# depthai-ros, with stereo.i_align_depth set.
/**:
  ros__parameters:
    color.topic: oak/rgb/image_raw
    color.info_topic: oak/stereo/camera_info
    depth.topic: oak/stereo/image_raw
