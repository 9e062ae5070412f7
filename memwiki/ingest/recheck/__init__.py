"""A model rereads doubtful claims beside the diff, and its verdicts change the wiki."""
