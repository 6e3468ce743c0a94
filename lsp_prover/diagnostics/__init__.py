"""What the user is told, worded once for every front end."""
