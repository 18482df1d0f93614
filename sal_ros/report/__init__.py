"""Results for people: overlays, the report page, and the recorder that writes them with a run."""
