"""All statistical inference, and the tables that come from it."""
