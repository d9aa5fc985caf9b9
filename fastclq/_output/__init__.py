"""Text, pictures, progress bars and files written whole."""
