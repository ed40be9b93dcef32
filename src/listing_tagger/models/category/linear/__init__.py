"""Linear members, folded at training time into one sparse row per term."""
