"""Loading cases, and storing each method's prediction with its scores."""
