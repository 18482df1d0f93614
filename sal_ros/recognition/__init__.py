"""Names for candidates, and the search among them by words or by a photo."""
