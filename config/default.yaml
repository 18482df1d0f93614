/**:
  ros__parameters:
    # The lowest score that makes a proposal an object (0 to 1)
    min_score: 0.25
    # Proposals nearer than this are left out (m, 0 to 100)
    min_depth: 0.0
    # Proposals farther than this are left out (m, 0 to 100)
    max_depth: 6.0
    # Proposals whose longest side is shorter than this are left out (m, 0 to 100)
    min_size: 0.0
    # Proposals whose longest side is longer than this are left out (m, 0 to 100)
    max_size: 1.5
    # The maximum number of proposals per frame; all objects are reported in any case (1 to 1000)
    max_proposals: 20
    # Use depth; false works from colour alone
    use_depth: true
    # The depth unit; 0 means millimetres for integers and metres for floats (m, 0 to 10)
    depth_scale: 0.0
    # Take depth as registered to colour even if its frame id or intrinsics differ
    depth_registered: false
    # Detect and correct a misalignment between depth and colour
    correct_offset: true
    # The depth error at 1 m, which grows with the distance squared; 0 estimates it (m, 0 to 0.1)
    depth_noise: 0.0
    # Use the camera poses that are stored with a recording
    use_poses: true
    # Compare given poses with the motion in the images
    check_poses: true
    # Refuse depth that seems relative or inverse, and images that seem a stereo pair
    check_images: true
    # How far colour and depth stamps may differ; 0 means half a frame period, at most 0.1 s (s, 0 to 5)
    pair_tolerance: 0.0
    # The frame rate of input without time stamps (Hz, 0.01 to 1000)
    fps: 10.0
    # The longest time between detected frames of fast, moving video; 0 detects every frame (s, 0 to 0.27)
    detect_period: 0.27
    # Use the pretrained networks: true, false, or auto if they are on this machine
    learned: "auto"
    # The maximum number of threads; results do not depend on it (1 to 64)
    threads: 2
    # The saliency method: vocus2-fast, vocus2, vocus2-segments, manifold-ranking, random-walk, multilevel, sparse, spectral, elm or melm
    saliency.method: "vocus2-fast"
    # The sigma of VOCUS2's centre blur (pixels at 640x480, 0.1 to 20)
    saliency.center_sigma: 3.0
    # The sigma of VOCUS2's surround blur (pixels at 640x480, 0.2 to 100)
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
    # Fade vocus2 and vocus2-fast towards the image border
    saliency.center_bias: false
    # Fade vocus2-segments towards the image border
    saliency.segments_center_bias: true
    # Turn the saliency map into a mask of 0 and 1 at Otsu's threshold
    saliency.binarize: false
    # The method whose map elm learns from
    saliency.prior: "manifold-ranking"
    # The comma-separated methods that melm integrates; one named twice counts double
    saliency.priors: "sparse,sparse,multilevel,spectral"
    # Run the built-in network (a U-Net), which votes for objects and finds people
    proposals.network: true
    # Propose the nodes of the merge tree, which needs the built-in network
    proposals.merge_tree: true
    # Propose groups of patches that the built-in network assigns to the same box
    proposals.votes: true
    # Propose the last frame's masks, and those of the pretrained networks
    proposals.suggested: true
    # Propose salient blobs completed by colour segments
    proposals.color_segments: true
    # Propose salient blobs completed by surface clusters
    proposals.surface_clusters: true
    # Grow blobs in the fused saliency map
    proposals.fused_blobs: true
    # The number of VOCUS2's octaves, finest first, in which blobs are grown (0 to 5)
    proposals.blob_octaves: 3
    # The maximum number of peaks in each saliency map from which blobs are grown (1 to 500)
    proposals.blob_seeds: 16
    # How proposals are ranked: model, saliency or convexity
    proposals.ranking: "model"
    # A folder of refitted models; empty for the packaged ones
    proposals.models: ""
    # The score that makes a track a candidate; lower finds more, higher is more precise (0 to 1)
    tracking.min_score: 0.45
    # How long a track must be in sight to become a candidate (s, 0 to 60)
    tracking.confirm_time: 0.5
    # How long an unconfirmed track is kept after it was last seen (s, 0 to 60)
    tracking.forget_time: 1.0
    # How long after an object's observed removal a similar one can still get its id (s, 0 to 1000000.0)
    tracking.return_time: 2.0
    # The maximum number of views that a candidate keeps (1 to 20)
    tracking.max_views: 3
    # The maximum number of candidates that keep their views and clouds in memory (1 to 10000)
    tracking.max_candidates: 200
    # The maximum number of candidates beyond max_candidates that can be re-identified (0 to 100000)
    tracking.max_stored: 20000
    # DINOv2 small: a name on the hub, or a folder
    networks.features: "facebook/dinov2-small"
    # A SAM 2 of any size: a name on the hub, or a folder
    networks.masks: "facebook/sam2.1-hiera-tiny"
    # The SigLIP that names and finds things: a name on the hub, or a folder
    networks.language: "google/siglip2-base-patch16-224"
    # The highest mean rate of the frames that the pretrained networks see (Hz, 0.01 to 1000)
    networks.rate: 1.0
    # Write a label image for every n-th frame; 0 writes none (0 to 1000000)
    output.labels_every: 1
    # The time after which video without depth gets only one label image a second (s, 0 to 1000000000.0)
    output.full_time: 180.0
    # Store whole frames in the report and as the map's keyframes; false stores none
    output.whole_frames: true
    # Blank the people that are detected in stored whole frames
    output.blank_people: true
