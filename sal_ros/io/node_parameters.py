"""The nodes' own parameters, which may share a file with the settings and mean nothing offline."""

NODE_PARAMETERS = {"intrinsics", "queue_size", "use_sim_time"}
