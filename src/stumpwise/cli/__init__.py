"""The `stumpwise` command."""
