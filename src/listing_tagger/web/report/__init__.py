"""Results for people to read: at the terminal, and as one self-contained page."""
