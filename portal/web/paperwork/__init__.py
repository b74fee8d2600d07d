"""Pages about documents, receipts and questions: the publisher's, the team's and one's own."""
