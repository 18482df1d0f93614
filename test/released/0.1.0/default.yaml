/**:
  ros__parameters:
    # The lowest score that makes a proposal an object (0 to 1)
    min_score: 0.35
    # Nearer proposals are left out (m, 0 to 100)
    min_depth: 0.0
    # Farther proposals are left out (m, 0 to 100)
    max_depth: 6.0
    # Proposals whose longest side is shorter are left out (m, 0 to 100)
    min_size: 0.0
    # Proposals whose longest side is longer are left out (m, 0 to 100)
    max_size: 1.0
    # Proposals reported per frame; objects are reported regardless (1 to 1000)
    max_proposals: 20
    # Use depth; false works from colour alone
    use_depth: true
    # The depth unit; 0 means millimetres for integers and metres for floats (m, 0 to 10)
    depth_scale: 0.0
    # Take depth as registered to colour even if its frame id or intrinsics differ
    depth_registered: false
    # How far apart a pair's stamps may be; 0 means half a period, at most 0.1 s (s, 0 to 5)
    pair_tolerance: 0.0
    # The frame rate of input without time stamps (Hz, 0.01 to 1000)
    fps: 10.0
    # The most threads that work at once; results are the same (1 to 64)
    threads: 2
    # The saliency method: vocus2-fast, vocus2, vocus2-segments, manifold-ranking, random-walk, multilevel, sparse, spectral, elm or melm
    saliency.method: "vocus2-fast"
    # VOCUS2's centre blur (pixels at 640x480, 0.1 to 20)
    saliency.center_sigma: 3.0
    # VOCUS2's surround blur (pixels at 640x480, 0.2 to 100)
    saliency.surround_sigma: 13.0
    # VOCUS2's channels: opponent, opponent-shifted or lab
    saliency.color_space: "opponent"
    # How VOCUS2 fuses its scales: mean, max or uniqueness
    saliency.feature_fusion: "mean"
    # How VOCUS2 fuses its features and channels: mean, max or uniqueness
    saliency.conspicuity_fusion: "mean"
    # Add edges at four angles to VOCUS2's features
    saliency.orientation: false
    # Let colour count as one channel of VOCUS2, and orientation as another
    saliency.combine_features: false
    # Fade vocus2 and vocus2-fast towards the image's rim
    saliency.center_bias: false
    # Fade vocus2-segments towards the image's rim
    saliency.segments_center_bias: true
    # Turn the map into a mask of 0 and 1, at Otsu's level
    saliency.binarize: false
    # The method whose map elm learns from
    saliency.prior: "manifold-ranking"
    # The methods that melm integrates, with commas between; one named twice counts double
    saliency.priors: "sparse,sparse,multilevel,spectral"
    # Propose the nodes of the merge tree
    proposals.merge_tree: true
    # Propose salient blobs completed by colour segments
    proposals.color_segments: true
    # Propose salient blobs completed by surface clusters
    proposals.surface_clusters: true
    # Grow blobs in the fused saliency map
    proposals.fused_blobs: true
    # Grow blobs in so many of VOCUS2's octaves, finest first (0 to 5)
    proposals.blob_octaves: 3
    # The most maxima of each map that blobs grow from (1 to 500)
    proposals.blob_seeds: 16
    # What orders the proposals: model, saliency or convexity
    proposals.ranking: "model"
    # A folder of refitted models; empty for the packaged ones
    proposals.models: ""
    # How long a track must be in sight to become a candidate (s, 0 to 60)
    tracking.confirm_time: 0.5
    # How long an unconfirmed track outlives its last sighting (s, 0 to 60)
    tracking.forget_time: 1.0
    # The most views that a candidate keeps (1 to 20)
    tracking.max_views: 3
    # The most candidates that keep their views and clouds in memory (1 to 10000)
    tracking.max_candidates: 200
    # The most further ones that stay listed and are known again (0 to 100000)
    tracking.max_stored: 2000
    # Write a label image for every n-th frame; 0 writes none (0 to 1000000)
    output.labels_every: 1
