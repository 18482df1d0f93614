# Where the robot has to go to see something.

# A goal for Nav2, in the world frame. The robot's base has stood at this position. The heading points
# the camera, as it is mounted now, at the target. The stamp is zero, which means "any time".
geometry_msgs/PoseStamped base

# The point to look at, in the same frame. Aim a movable head at it.
geometry_msgs/Point target

# The pose that the camera's optical frame had there, and its name if the node has several cameras.
geometry_msgs/Pose camera
string camera_name
