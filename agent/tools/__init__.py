"""The tools. Each is defined once, and serves the loops, the tool console and MCP alike."""
