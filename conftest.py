"""What this project adds to pytest. guidecheck's own options live in its plugin."""

pytest_plugins = ["pytester"]
