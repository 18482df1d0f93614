"""The object map: candidates with their evidence, clouds and views, and re-identification."""
