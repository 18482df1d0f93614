import numpy as np


def iou(a, b):
    return np.count_nonzero(a & b) / np.count_nonzero(a | b)


def covering_id(truth, labels):
    """The label that covers a true mask at an IoU above one half, or 0."""
    label = int(np.bincount(labels[truth], minlength=1).argmax())
    return label if label and iou(truth, labels == label) > 0.5 else 0
