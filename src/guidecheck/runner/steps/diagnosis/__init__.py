"""Finds the cause and the cure of a step's failure. The site is asked only once the failure is known to count."""
