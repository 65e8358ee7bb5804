"""Reading labelled pixels, and scoring and comparing the skin models that are fitted to them."""
