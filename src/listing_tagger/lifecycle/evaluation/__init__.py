"""How well a version does on labelled rows, and where it and the labels disagree."""
