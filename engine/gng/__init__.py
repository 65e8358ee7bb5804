"""The growing neural gas, and the mesh that it makes."""
