"""Results measured against ground truth."""
