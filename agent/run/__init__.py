"""A run: its folder, its protocol, and the live record that an engine keeps."""
