"""Matches one camera's detections to tracks: prediction, association and duplicates."""
