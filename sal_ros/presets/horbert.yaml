# Horbert et al. 2015: colour-only proposals from each octave, with VOCUS2's kitchen settings.
learned: false
use_depth: false
saliency:
  center_sigma: 1.0
  surround_sigma: 2.0
proposals:
  network: false
  merge_tree: false
  suggested: false
  surface_clusters: false
  fused_blobs: false
  blob_octaves: 5
  blob_seeds: 40
  ranking: saliency
