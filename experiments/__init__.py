"""The command line, and one file per figure, table or study."""
