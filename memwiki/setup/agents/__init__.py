"""One module for each agent, with the files that `install --hooks` changes for it."""
