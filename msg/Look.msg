# A place that the robot should look at.

uint8 STALE=0     # A candidate's place has not been checked lately.
uint8 DOUBTFUL=1  # A candidate may be a part of something, or no object.
uint8 UNSEEN=2    # A part of a surface has not been looked at lately.

uint8 reason

# The candidate's id or, for UNSEEN, the surface's.
uint32 id

# When the place was last checked, or zero if it never was.
builtin_interfaces/Time last_checked

Viewpoint viewpoint
