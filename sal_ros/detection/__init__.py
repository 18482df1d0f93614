"""Finds the objects in one frame. Other packages use only `detector.py` and `model_check.py`."""
