"""The result folder: its files, and who may replace them."""
