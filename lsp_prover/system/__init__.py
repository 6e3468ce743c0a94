"""Processes, files and folders on the user's machine."""
