"""What the synthetic data sets share."""
