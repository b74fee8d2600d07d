"""Daily backups, and the record by which a restore brings back nothing that was taken away."""
