"""Finding, reading and parsing files, and following names between them."""
