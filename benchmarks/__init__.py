"""Measurements for `docs/benchmarks.md`. Run them on an idle machine."""
