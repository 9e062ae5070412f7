"""The rules as people see them: who said each, how often, and where it is written down."""
