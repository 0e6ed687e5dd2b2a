"""Settings: what there is, where they come from, and who may change them."""
