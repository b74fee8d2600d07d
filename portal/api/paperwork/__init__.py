"""Routes for documents, questions, receipts and erasure in one company."""
