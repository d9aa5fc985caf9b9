"""Checks, threads, progress bars, files written whole, and optional packages."""
