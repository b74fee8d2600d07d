"""What every feature stands on: database, event log, errors, phones, telemetry."""
