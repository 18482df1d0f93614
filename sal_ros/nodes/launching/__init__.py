"""What the launch files do. It runs inside `ros2 launch`, which lacks Numba and OpenCV."""
