"""Adding watches to a graph, and writing the files of a dump that no debug op writes."""
