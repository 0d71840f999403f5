"""The estimators that the agents share. The speed work lives here."""
