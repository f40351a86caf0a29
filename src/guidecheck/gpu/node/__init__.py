"""Holds the longer PyTorch tests, which are copied to the cluster with check.py: Python 3.8+, torch 1.9+.

They import nothing else of guidecheck, and only report facts. guidecheck.gpu.stress says what those mean.
"""
