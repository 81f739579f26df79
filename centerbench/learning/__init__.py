"""What learned methods share: normalising, resampling, tiling, training and weights."""
