"""What people and programs reach with a browser or over HTTP."""
