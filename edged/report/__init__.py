"""A roll's defects and grade, from the journal."""
