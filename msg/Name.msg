# A candidate's label, and whose word it is.

uint8 NONE=0
uint8 SUGGESTED=1  # A recogniser's guess, which any later label replaces.
uint8 GIVEN=2      # Set by ~/set_label, by `sal-ros edit`, or typed into the result.
uint8 CLEARED=3    # Somebody has removed the label, so none is suggested again.

uint32 id
uint8 source

# Empty for NONE and CLEARED.
string label

# The confidence in the label, from 0 to 1.
float32 score
