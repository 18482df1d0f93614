# The label and the held state that other nodes have given to a candidate.

uint32 id

# Empty if no recogniser has named it.
string label
float32 label_score

bool is_held
