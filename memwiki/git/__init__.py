"""Git. The code's repository is only asked; the wiki's is also committed to."""
