"""From transcripts and the proxy to this machine's conversations."""
