"""Small services of Python and the operating system."""
