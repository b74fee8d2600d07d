"""The fault run: real processes under load are killed and cut off, and then nothing may be lost."""
