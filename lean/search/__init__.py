"""Searching the toolchain and the project's packages, at their exact versions, without the network."""
