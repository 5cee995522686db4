"""How a column was recorded: its rounding, its scale and its bounds."""
