"""Reports the status of sites with no docs build: as plain HTML, as metrics, and on the terminal."""
