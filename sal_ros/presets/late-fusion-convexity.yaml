# Late fusion, ranked by 3D convexity.
learned: false
proposals:
  network: false
  merge_tree: false
  suggested: false
  fused_blobs: true
  blob_octaves: 4
  blob_seeds: 40
  ranking: convexity
