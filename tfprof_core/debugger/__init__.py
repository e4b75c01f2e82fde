"""tfdbg's tools: `watching` makes a graph write a dump, and `dumps` reads it."""
