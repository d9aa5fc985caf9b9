"""Who is who: which sample of one view belongs with which sample of another."""
