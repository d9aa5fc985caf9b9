"""What users pass, as views that are read in blocks of rows."""
