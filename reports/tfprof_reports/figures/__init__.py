"""From the tables to the figures that pages show. Nothing here writes text."""
