# A camera without depth, such as usb_cam's or v4l2_camera's.
/**:
  ros__parameters:
    color.topic: image_raw
    use_depth: false
