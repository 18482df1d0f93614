# VOCUS2 as its authors set it for their coffee machine sequence.
saliency.center_sigma: 2.0
saliency.surround_sigma: 6.0
