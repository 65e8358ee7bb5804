"""The growing neural gas: its batch and online rules, and the estimator."""
