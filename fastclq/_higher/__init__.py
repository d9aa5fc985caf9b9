"""What higher criticism and Berk-Jones are built from."""
