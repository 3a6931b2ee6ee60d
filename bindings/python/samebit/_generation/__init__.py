"""samebit.TextGenerator and its parts. docs/generation.md is the manual."""
