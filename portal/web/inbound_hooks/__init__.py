"""Setting up an inbound hook, and the people who wait at one."""
