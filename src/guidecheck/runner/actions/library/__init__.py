"""Defines the actions that the starter library needs, which ask the scheduler or the module system what there is."""
