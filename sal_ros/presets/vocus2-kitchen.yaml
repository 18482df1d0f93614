# VOCUS2 as its authors set it for their kitchen sequences.
saliency.center_sigma: 1.0
saliency.surround_sigma: 2.0
