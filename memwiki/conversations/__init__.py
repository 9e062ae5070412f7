"""What was said, redacted. It stays on this machine."""
