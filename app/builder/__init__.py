"""The pages on which a researcher builds lineups and looks after them."""
