# Martín García et al. 2015: blobs completed by colour and by depth, ranked by a fitted model.
learned: false
proposals:
  network: false
  merge_tree: false
  suggested: false
  fused_blobs: true
  blob_octaves: 4
  blob_seeds: 40
