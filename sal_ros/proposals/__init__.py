"""From the patch graph to ranked proposals. Until the last step, a proposal is a set of patches."""
