"""What a results folder keeps, so that runs resume and reports are rebuilt without the data."""
