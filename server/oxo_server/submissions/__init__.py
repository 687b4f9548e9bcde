"""Other people's code: from the entries of a folder to built programs, cached by their hash."""
