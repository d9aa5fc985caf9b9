"""Each view's two clusters, and one score for each subject."""
