"""Evaluates the expressions of checks files as Ansible does: its filters, tests and lookups, in Jinja's sandbox."""
