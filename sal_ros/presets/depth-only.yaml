# The paper's depth baseline: blobs completed by surface clusters.
learned: false
proposals:
  network: false
  merge_tree: false
  suggested: false
  fused_blobs: true
  blob_octaves: 4
  blob_seeds: 40
  color_segments: false
