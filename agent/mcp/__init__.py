"""A run's tools, served to an outside agent over MCP."""
