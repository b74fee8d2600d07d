"""What an operator does. The console, `/platform` and the commands all come here."""
