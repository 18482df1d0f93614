"""How the camera has moved: optical flow, ICP, keyframes and relocalisation. Knows no objects."""
