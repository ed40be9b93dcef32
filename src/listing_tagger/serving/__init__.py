"""From a listing to its events, whichever way the listing arrived."""
