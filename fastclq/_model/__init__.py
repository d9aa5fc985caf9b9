"""The learned model of both views' scores, and what it says of discordance."""
