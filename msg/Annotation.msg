# What other nodes have said of a candidate.

uint32 id

# Empty if no recogniser has named it.
string label
float32 label_score

bool is_held
