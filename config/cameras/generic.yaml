# Any camera: remap the topics, or give them as launch arguments.
/**:
  ros__parameters:
    color.topic: color/image_raw
    depth.topic: depth/image_raw
