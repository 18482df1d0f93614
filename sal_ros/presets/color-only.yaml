# The paper's colour baseline: blobs completed by colour segments. Depth is not used.
learned: false
use_depth: false
proposals:
  network: false
  merge_tree: false
  suggested: false
  fused_blobs: true
  blob_octaves: 4
  blob_seeds: 40
  surface_clusters: false
