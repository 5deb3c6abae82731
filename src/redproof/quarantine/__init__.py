"""Let a known flake through CI, without hiding a new error or a steady break."""
