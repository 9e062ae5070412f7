"""One module for each agent, which finds its transcripts and turns them into events."""
