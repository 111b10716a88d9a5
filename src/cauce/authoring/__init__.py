"""What users write with. Each style compiles to a spec, and can execute one of its nodes."""
