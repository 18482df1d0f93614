"""Names the candidates, and finds them by words or by a photo."""
