"""Events pushed to a company's own address, signed as Standard Webhooks describes."""
