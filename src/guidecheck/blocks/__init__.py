"""Reads a code block once, for lint, probes and steps alike. `reader.read_block` is the way in."""
