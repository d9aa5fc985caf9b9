"""One view's clusters: found, given or learned from labels."""
