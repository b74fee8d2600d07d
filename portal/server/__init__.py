"""What `portal serve` and wsgi.py run."""
