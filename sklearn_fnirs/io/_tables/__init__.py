"""Who was recorded: participants tables, BIDS folders and files of a whole study."""
