"""The person's own Python, which adds tools and loops."""
