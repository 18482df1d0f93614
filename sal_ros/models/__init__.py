"""The fitted models, and the code that evaluates those that are boosted trees."""
