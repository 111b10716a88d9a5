"""Templates import a file once, and fork a child for each job. Libraries are forked to make templates."""
