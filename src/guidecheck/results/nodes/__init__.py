"""Read and describe the verdicts that a sweep has for its nodes."""
