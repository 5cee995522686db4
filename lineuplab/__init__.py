"""Visual inference: tables in, panels and numbers out."""
