"""A view's moments, principal components and ridge regression."""
