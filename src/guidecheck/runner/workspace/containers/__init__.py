"""Holds the shell files with which a page's containers get its own home, and no more of the account's files."""
