"""What a viewer knows of a run. Nothing here draws."""
