"""What the tools work on: the working file, its checks, scratch code and the validator."""
