"""The editor plugins, and the scripts that keep them in step with the server."""
