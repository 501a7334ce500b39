"""The bundle around the library: finding it, running and stamping it, generating its files."""
