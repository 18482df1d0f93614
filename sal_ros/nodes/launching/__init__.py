"""The launch files' logic, which runs inside `ros2 launch` and so without Numba and OpenCV."""
