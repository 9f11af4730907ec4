"""The claims of the PLLay paper, a file each. docs/theorems.md is the guide."""
