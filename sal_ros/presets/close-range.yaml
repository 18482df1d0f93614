# For an arm at a table: only what is within reach, and fewer doubtful objects.
max_depth: 1.5
min_score: 0.7
