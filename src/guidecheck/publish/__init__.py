"""Records in, the published guide and its notifications out."""
