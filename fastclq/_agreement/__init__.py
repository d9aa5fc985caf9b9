"""Whether two clusterings of the same subjects agree."""
