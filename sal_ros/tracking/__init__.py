"""One camera's detections to tracks: prediction, association and duplicates."""
