# The candidates of one kind. "Office chair" and "Ann's armchair" are both of the kind "chair".

string kind
uint32[] ids
