"""What the tests share: the database, a cast of people, and clients."""
