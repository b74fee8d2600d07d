"""Documents that people agree to, the receipts that prove it, and a company's questions."""
