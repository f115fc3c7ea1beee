"""Every event of a host, laid out on tracks."""
